//! The manual's page of builtins is the compiler's table.

use std::path::Path;

use warpbook_compiler::builtins;

#[test]
fn the_manual_lists_the_table() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/builtins.md");
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(&path, builtins::reference()).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).unwrap() == builtins::reference();
    assert!(is_current, "docs/builtins.md is out of date: run the tests with UPDATE_EXPECTED=1");
}

#[test]
fn every_builtin_is_documented_and_can_be_called() {
    for builtin in builtins::all() {
        assert!(builtin.doc.ends_with('.'), "{} needs a sentence", builtin.name);
        assert!(!builtin.signatures().is_empty(), "{} has no signature", builtin.name);
    }
}
