"""The chat's page and its server."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path

import gradio as gr

from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError
from khutwa.space.chat import Message, respond, stopped
from khutwa.space.rendering import isolated, to_html
from khutwa.space.text import TEXT

# The system fonts of Apple, Windows, Android and Linux. Gradio's default ones are fetched.
FONTS = [
    *("SF Arabic", "Geeza Pro", "Segoe UI", "Noto Sans Arabic", "Noto Naskh Arabic"),
    *("Tahoma", "system-ui", "sans-serif"),
]
_ARABIC_PAGE = "<script>Object.assign(document.documentElement, {lang: 'ar', dir: 'rtl'})</script>"
# Enter during a reply asks nothing, so it must not empty the box.
_EMPTY_BOX = "(text) => document.querySelector('.khutwa-working') ? text : ''"


def build_app(solver: Solver) -> gr.Blocks:
    async def ask(question: str, history: list[Message]) -> AsyncIterator[list[Message]]:
        async with aclosing(respond(solver, question or "", history or [])) as updates:
            async for update in updates:
                yield update

    async def ask_example(
        history: list[Message], event: gr.SelectData
    ) -> AsyncIterator[list[Message]]:
        async for update in ask(event.value["text"], history):
            yield update

    with gr.Blocks(title=TEXT["title"], analytics_enabled=False, fill_height=True) as app:
        gr.HTML(f"<h1>{TEXT['title']}</h1><p>{TEXT['subtitle']}</p>", elem_id="heading")
        chat = gr.Chatbot(
            elem_id="chat",
            rtl=True,
            show_label=False,
            scale=1,
            buttons=[],
            feedback_options=None,
            latex_delimiters=[],
            placeholder=to_html(TEXT["welcome"]),
            examples=[{"text": text, "display_text": isolated(text)} for text in TEXT["examples"]],
        )
        box = gr.Textbox(
            elem_id="question",
            label=TEXT["placeholder"],
            placeholder=TEXT["placeholder"],
            rtl=True,
            show_label=False,
            max_lines=5,
            submit_btn=TEXT["send"],
            stop_btn=TEXT["stop"],
        )
        gr.HTML(f"<p>{TEXT['caution']}</p>", elem_id="caution")
        quiet = {"show_progress": "hidden", "api_visibility": "private"}
        turns = [
            box.submit(ask, [box, chat], chat, api_name="ask", show_progress="hidden"),
            chat.example_select(ask_example, chat, chat, **quiet),
        ]
        box.submit(None, box, box, js=_EMPTY_BOX, **quiet)
        box.stop(None, cancels=turns, **quiet).then(stopped, chat, chat, **quiet)
        chat.clear(None, cancels=turns, **quiet)
    # The pool in chat.py is the limit, so an echo or a refusal never waits behind other users.
    return app.queue(default_concurrency_limit=None)


def launch(solver: Solver, port: int | None = None, host: str | None = "127.0.0.1") -> gr.Blocks:
    """Starts serving in the background. For a None, Gradio's environment variables choose."""
    app = build_app(solver)
    try:
        app.launch(
            server_name=host,
            server_port=port,
            prevent_thread_lock=True,
            share=False,
            ssr_mode=False,
            run_history=False,
            footer_links=[],
            head=_ARABIC_PAGE,
            theme=gr.themes.Soft(primary_hue="teal", font=FONTS, font_mono=["monospace"]),
            css_paths=Path(__file__).with_name("style.css"),
        )
    except OSError as error:
        place = f"port {port}" if port else host
        raise KhutwaError(f"Cannot listen on {place}. Choose another with --port.") from error
    return app


def serve(solver: Solver, port: int | None = None, host: str | None = "127.0.0.1") -> None:
    launch(solver, port, host).block_thread()
