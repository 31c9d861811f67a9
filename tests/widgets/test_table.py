from textual.app import App

from jobtui_widgets.table import Column, LineTable


async def test_the_cursor_comes_into_view_before_new_rows_are_laid_out():
    table = LineTable([Column("Task", 6)], lambda row: [str(row)], lambda row: row)
    app = App()
    async with app.run_test(size=(40, 10)) as pilot:
        await app.mount(table)
        await pilot.pause()
        table.show(range(40))
        table.move_to(22)
        assert 22 in table.rows_in_view
