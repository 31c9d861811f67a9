import pytest

from jobtui.schedulers.shell import text_setting
from jobtui.tui.common.highlight import highlighted


@pytest.mark.parametrize("command", ["./train", "./prepare\n# then\n./train", "echo 'quoted'\n./train"])
def test_only_the_users_own_text_stands_out_in_a_script(command):
    script = f'. ./jobtui.sh\n{text_setting("jobtui_command", command)}\njobtui_main "$@"\n'
    bright = "".join(text for text, tone in highlighted(script) if not tone)
    assert bright.strip("\n'") == command
