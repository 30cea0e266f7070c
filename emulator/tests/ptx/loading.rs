//! Parsing and linking.

use warpbook_emulator::{Launch, LoadError, Memory, Module, Observe};

use crate::check::{HEADER, Random, kernel};

fn load(texts: &[&str]) -> Result<Module, LoadError> {
    Module::load(&Memory::new(1 << 24), texts)
}

#[track_caller]
fn refused(text: &str, part: &str) {
    let message = load(&[text]).err().expect("it loaded").to_string();
    assert!(message.contains(part), "{message:?} lacks {part:?}");
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    let cases = [
        ("tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [%d0];", "does not implement"),
        ("add.wobble.u32 %r0, %r1, %r2;", "`.wobble` is not supported"),
        ("add.u32 %r0, %r1;", "expected 3 operands"),
        ("add.u32 %r0, %r1, %d0;", "`%d0` is a .b64"),
        ("add.u32 %r0, %r1, %r8;", "`%r8` is not declared"),
        ("div.f32 %r0, %r1, %r2;", "rounding mode"),
        ("bra nowhere;", "no label `nowhere`"),
        ("st.const.u32 [%d0], 1;", "read-only"),
    ];
    for (body, part) in cases {
        let text = kernel(1, 1, body).text();
        refused(&text, part);
        refused(&text, &format!("PTX line {}:", text.lines().count() - 1));
    }
    refused(".version 99.0", "newer than the emulator");
    refused(".version 8.0 .target sm_120", "sm_120");
    refused("", "expected `.version`");
}

#[test]
fn sizes_past_a_limit_are_refused() {
    refused(&kernel(1, 1, ".local .b8 big[1000000];").text(), "the limit is 524288");
    refused(&kernel(1, 1, ".shared .b8 big[50000]; mov.u32 %r0, big;").text(), "the limit is 49152");
    refused(&format!("{HEADER}.const .b64 big[0x7fffffffffffffff];"), "the limit is 65536");
    refused(&format!("{HEADER}.global .b8 big[0x7fffffffffff];"), "out of memory");
    refused(&kernel(1, 1, "{".repeat(1000)).text(), "nest");
}

#[test]
fn text_may_be_saved_in_any_usual_way() {
    let text = kernel(1, 1, "// día\n/* a\n b */ trap;").text();
    assert!(load(&[&format!("\u{feff}{}\0", text.replace('\n', "\r\n").replace(' ', "\t"))]).is_ok());
}

#[test]
fn texts_link_and_the_host_reaches_their_variables() {
    let declarations = ".extern .func (.reg .b32 r) scaled(.reg .b32 a); .extern .global .b32 total;";
    let caller = kernel(1, 1, "call (%r0), scaled, (%t); red.global.add.u32 [total], %r0;").after(declarations).text();
    let library = format!(
        "{HEADER}.visible .global .b32 total = 1; .const .b32 factors[2] = {{0, 10}};
        .global .u64 pointer = generic(factors)+4;
        .visible .func (.reg .b32 r) scaled(.reg .b32 a) {{
            .reg .b64 p; ld.global.u64 p, [pointer]; ld.u32 r, [p]; mul.lo.u32 r, r, a; }}"
    );
    refused(&caller, "`scaled` is declared but no linked text defines it");
    assert!(load(&[&caller, &library, &library]).err().unwrap().to_string().contains("defined twice"));

    let memory = Memory::new(1 << 20);
    let module = Module::load(&memory, &[&caller, &library]).unwrap();
    memory.write(module.global("factors").unwrap().address + 4, &[100]).unwrap();
    module.kernel("test").unwrap().launch(&Launch::new([1; 3], [4, 1, 1], &[0; 16])).unwrap();
    let mut total = [0; 4];
    memory.read(module.global("total").unwrap().address, &mut total).unwrap();
    assert_eq!(u32::from_le_bytes(total), 601);
    drop(module);
    assert_eq!(memory.used(), 0);
}

#[test]
fn damaged_text_is_refused_or_runs_without_harm() {
    let module = ".global .u32 g[2] = {1, 2}; .func (.param .b32 r) f(.param .b64 a) { .local .b32 l; ret; }";
    let body = "L: ld.global.v2.u32 {%r0, %r1}, [g]; @%p0 bra L; call (%r2), f, (%d0); atom.shared.cas.b32 %r0, [%slot], 0, 1;
        shfl.sync.up.b32 %r3|%p1, %r0, 1, 0, -1; bar.red.popc.u32 %r0, 0, %p1; cvt.rn.f16.f32 %h0, %r0; st.u16 [%mine], %h0;";
    let text = kernel(1, 1, body).after(module).text();
    let pieces: Vec<_> = text.split_inclusive([' ', '.', ',', ';', '[', '(', '{']).collect();
    let (memory, random, mut loaded) = (Memory::new(1 << 20), &mut Random(0), 0);
    let parameters = [memory.allocate(256).unwrap().to_le_bytes(); 2].concat();
    for _ in 0..20_000 {
        let mut damaged = pieces.clone();
        damaged[random.below(pieces.len() as u32) as usize] = random.pick(&pieces);
        for kernel in Module::load(&memory, &[&damaged.concat()]).iter().flat_map(Module::kernels) {
            let (observe, interrupt) = (Observe::Hazards { threads: 64 }, Some(&(|| true) as &dyn Fn() -> bool));
            loaded += u32::from(
                kernel.launch(&Launch { observe, interrupt, ..Launch::new([1; 3], [40, 1, 1], &parameters) }).is_ok(),
            );
        }
    }
    assert!(loaded > 100, "only {loaded} ran");
}
