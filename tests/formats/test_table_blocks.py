"""A large CSV is split a block at a time, which must not show."""

import pytest

from secondear.formats.tables import delimited, read_table


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("ending", ["", "\n", "\n\n"])
def test_blocks_keep_rows_and_lines(tmp_path, monkeypatch, size, ending):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", size)
    (path := tmp_path / "rows.csv").write_text("id,a,b\nx,1,\n\ny, 2 ,3\nid,a,b\nz,,4" + ending)
    table = read_table(str(path))
    assert table.frame.rows() == [("x", "1", None), ("y", "2", "3"), ("z", None, "4")]
    assert table.lines.to_list() == [2, 4, 6]
