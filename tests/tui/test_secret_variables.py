from jobtui.store import settings
from tests.tui.scripted import session

TOKEN = "hf_kVb3nQ8xLm2RtY7wPz5cJd9sGa4UeH"


async def test_a_secret_variable_shows_only_while_it_is_typed(scheduler):
    settings.remember("draft", {"plain": {"command": "true", "env": {"HF_TOKEN": TOKEN, "MODE": "fast"}}})
    async with session(size=(160, 48)) as tui:
        await tui.press("n")
        await tui.wait_for("jobtui_load_secrets job HF_TOKEN")
        assert TOKEN[:8] not in tui.screen
        await tui.app.page_in_view.form.reveal("env")
        await tui.wait_for(TOKEN)
        await tui.press("tab")
        await tui.wait_for("HF_TOKEN=•••")
        assert "MODE=fast" in tui.screen and TOKEN[:8] not in tui.screen
