import json
import shutil
import subprocess
import zipfile

import pytest

PACKAGES = ("cli", "data_pipeline", "engines", "eval", "model", "reasoning", "space", "train")


@pytest.fixture(scope="module")
def repository(root, tmp_path_factory):
    """The working tree, committed afresh so that no build leaves anything in the checkout."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    folder = tmp_path_factory.mktemp("repository")
    for name in subprocess.check_output(listing, cwd=root, text=True).splitlines():
        if (root / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def wheel(run, repository, tmp_path_factory):
    out = tmp_path_factory.mktemp("wheel")
    run("python", "-m", "build", "--wheel", "--no-isolation", "--outdir", out, repository)
    return next(out.iterdir())


def test_the_wheel_holds_every_module_and_data_file_and_nothing_else(wheel, repository):
    files = (path for package in PACKAGES for path in (repository / package).rglob("*"))
    expected = {f"khutwa/{path.relative_to(repository)}" for path in files if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_trains_and_answers(run, route, wheel, repository, toy_recipe, tmp_path):
    source, site = wheel if route == "wheel" else f"git+{repository.as_uri()}", tmp_path / "site"
    run(
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        source,
    )

    def python(*words):
        return run("python", *words, cwd=tmp_path, PYTHONPATH=str(site)).stdout

    assert python("-c", "from khutwa import train; print(train.__file__)").startswith(str(site))
    assert "Finished" in python(site / "bin/khutwa", "train", "--recipe", toy_recipe)
    assert (
        json.loads(python(site / "bin/khutwa", "ask", "احسب 12 + 15", "--json"))["answer"] == "27"
    )
