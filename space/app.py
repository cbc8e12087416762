"""The chat: right to left, streaming, with the thinking in a panel of its own."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from khutwa.model.solver import MAX_CHARACTERS, EmptyQuestion, LongQuestion, Solver
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.reply import Reply
from khutwa.space.rendering import to_html

TEXT = tomllib.loads(Path(__file__).with_name("text.toml").read_text("utf-8"))
Message = dict[str, Any]


def _message(role: str, text: str, **metadata: str) -> Message:
    return {"role": role, "content": to_html(text), "metadata": metadata}


def _reply_messages(reply: Reply, done: bool) -> list[Message]:
    status = {} if done else {"status": "pending"}  # "done" would fold the panel away
    thinking = _message("assistant", reply.thinking, title=TEXT["thinking"], **status)
    messages = [] if reply.declined else [thinking]
    warning = TEXT["unchecked"] if done and not (reply.checked or reply.declined) else ""
    if conclusion := f"{reply.conclusion}\n{warning}".strip():
        messages.append(_message("assistant", conclusion))
    return messages


def respond(solver: Solver, question: str, history: list[Message]) -> Iterator[list[Message]]:
    """The conversation after each visible change. The model sees this question alone."""
    if question.strip():
        history = [*history, _message("user", question[:MAX_CHARACTERS])]
    shown = None
    try:
        for reply in solver.stream(question):
            if (visible := (reply.thinking, reply.conclusion)) != shown:
                shown = visible
                yield history + _reply_messages(reply, done=False)
        yield history + _reply_messages(reply, done=True)
    except (EmptyQuestion, LongQuestion) as error:
        key = "empty" if isinstance(error, EmptyQuestion) else "too_long"
        yield [*history, _message("assistant", TEXT[key])]


def build_app(solver: Solver) -> gr.Blocks:
    def ask(question: str, history: list[Message]) -> Iterator[list[Message]]:
        yield from respond(solver, question, history or [])

    def ask_example(history: list[Message], event: gr.SelectData) -> Iterator[list[Message]]:
        yield from ask(event.value["text"], history)

    with gr.Blocks(title=TEXT["title"], analytics_enabled=False, fill_height=True) as app:
        gr.Markdown(f"# {TEXT['title']}\n{TEXT['subtitle']}", rtl=True)
        chat = gr.Chatbot(
            rtl=True,
            show_label=False,
            scale=1,
            buttons=[],
            feedback_options=None,
            latex_delimiters=[],
            examples=[{"text": example} for example in TEXT["examples"]],
        )
        box = gr.Textbox(
            placeholder=TEXT["placeholder"], rtl=True, show_label=False, submit_btn=True
        )
        box.submit(ask, [box, chat], chat, api_name="ask", show_progress="hidden")
        box.submit(None, outputs=box, js="() => ''")
        chat.example_select(
            ask_example, chat, chat, api_visibility="private", show_progress="hidden"
        )
    return app


def serve(solver: Solver, port: int) -> None:
    app = build_app(solver)
    fonts = {"font": ["system-ui"], "font_mono": ["monospace"]}  # the default ones are fetched
    try:
        app.launch(
            server_name="127.0.0.1",
            server_port=port,
            share=False,
            ssr_mode=False,
            footer_links=[],
            theme=gr.themes.Soft(primary_hue="teal", **fonts),
            css_paths=Path(__file__).with_name("style.css"),
        )
    except OSError as error:
        raise KhutwaError(f"Cannot listen on port {port}. Choose another with --port.") from error
