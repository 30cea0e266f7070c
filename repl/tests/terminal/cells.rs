use warpbook_repl::Cells;

/// `│` before a line marks where a cell must start.
#[track_caller]
fn check(marked: &str) {
    let expected: Vec<&str> = marked.split('│').skip(1).map(|cell| cell.trim_end_matches('\n')).collect();
    assert_eq!(split(&marked.replace('│', "")), expected);
}

fn split(text: &str) -> Vec<String> {
    Cells::new(text.split_inclusive('\n').map(str::to_owned)).collect()
}

#[test]
fn each_statement_is_a_cell() {
    check("# comment\n\n│x = 1\n│%ptx k\n│!echo (it's\n│x");
}

#[test]
fn blank_lines_and_comments_do_not_end_a_block() {
    check("│@jit\n\n# why\n@other(\n1)\ndef f():\n    a\n\n# note\n    b\n\n│f()\n");
}

#[test]
fn clauses_stay_with_their_statement() {
    check("│if a: b\nelse: c\n│try:\n\ta\n\nexcept E:\n\tb\nfinally:\n\tc\n│elsewhere = 1\n");
    check("│match x:  # soft\n    case 1: pass\n│match = 2\n");
}

#[test]
fn brackets_strings_and_backslashes_join_lines() {
    check("│x = [\n1,  # ]\n\n')']\n│s = '''\n# %%\n\\'''\n>>> a'''\n│y = 1 + \\\n2\n│z = 'unclosed\n│w # \\\n│v");
}

#[test]
fn an_indented_excerpt_splits_at_its_own_margin() {
    check("│    for a in b:\n        c\n│    d\n");
}

#[test]
fn a_cell_magic_ends_at_a_blank_line_outside_brackets() {
    check("│%%cuda\nvoid k() {\n\nx;\n}\n\n│k\n");
}

#[test]
fn markers_take_over() {
    assert_eq!(split("a\n# %% one\n%%cuda\nb\n\nc\n# %%\n# %%\nd\ne\n"), ["a", "%%cuda\nb\n\nc", "d\ne"]);
}

#[test]
fn pasted_prompts_are_removed() {
    assert_eq!(split(">>> if a:\r\n...     b\r\n...\r\n>>>\r\n>>> c\r\n"), ["if a:\n    b", "c"]);
    assert_eq!(split("In [12]: def f():\n    ...:     ...\n\nIn [13]: f()\n"), ["def f():\n    ...", "f()"]);
    assert_eq!(split(">>> a\n... \n>>> b\nc\n...\n"), ["a", "b", "c", "..."]);
    check("│def f():\n    ...\n");
}

#[test]
fn a_whole_statement_does_not_wait_for_the_next_line() {
    let lines = std::iter::once("f(1)".to_owned()).chain(std::iter::from_fn(|| panic!("read too far")));
    assert_eq!(Cells::new(lines).next().unwrap(), "f(1)");
}
