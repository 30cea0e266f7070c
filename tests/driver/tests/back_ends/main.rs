//! The device crate's tests. Most run twice: on the emulator, and through cudarc on the stand-in driver.

mod gpu;
mod kernels;
mod memory;

use std::ffi::{CString, c_char, c_int, c_void};

use parking_lot::{Mutex, MutexGuard};
use warpbook_device::{Buffer, Device, Kernel, LoadOptions, Machine, MemoryKind, Preference};

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
}

/// The stand-in's GPU. There is one for the process, so tests take turns, and each gets a new context.
fn stand_in() -> (MutexGuard<'static, ()>, Machine) {
    static TURN: Mutex<()> = Mutex::new(());
    const RTLD_NOW: c_int = 2;
    let turn = TURN.lock();
    let path = std::env::current_exe().unwrap().with_file_name("libcuda_stand_in.so");
    let path = CString::new(path.into_os_string().into_encoded_bytes()).unwrap();
    // SAFETY: the path ends in NUL, and the library has no initialisers of its own.
    assert!(!unsafe { dlopen(path.as_ptr(), RTLD_NOW) }.is_null(), "{path:?} does not load");
    let machine = Machine::new(Preference::Gpu, "the test").unwrap();
    assert_eq!(machine.devices().next().unwrap().name, "Stand-in GPU 0");
    (turn, machine)
}

fn on_gpu(test: impl FnOnce(&Device)) {
    let (_turn, machine) = stand_in();
    test(&machine.open(0).unwrap());
    drop(machine);
}

fn on_both(test: impl Fn(&Device)) {
    test(&Device::emulator());
    on_gpu(test);
}

fn ptx(body: &str) -> String {
    format!(".version 7.0\n.target sm_75\n.address_size 64\n{body}\n")
}

fn kernel(device: &Device, body: &str) -> Kernel {
    device.load(&[&ptx(body)], &LoadOptions::default()).unwrap().kernel("k").unwrap()
}

fn upload(device: &Device, bytes: &[u8]) -> Buffer {
    let buffer = device.allocate(bytes.len(), MemoryKind::Device).unwrap();
    device.upload(buffer.address(), bytes, None).unwrap();
    buffer
}

fn download(buffer: &Buffer) -> Vec<u8> {
    let mut bytes = vec![0; buffer.size()];
    buffer.device().download(&mut bytes, buffer.address(), None).unwrap();
    bytes
}

/// Stores its first parameter where its second points. The second needs padding before it.
const STORE: &str = ".visible .entry k(.param .u8 value, .param .u64 place) {
    .reg .b32 %v; .reg .b64 %p;
    ld.param.u8 %v, [value]; ld.param.u64 %p, [place]; st.global.u8 [%p], %v; ret;
}";

fn store_parameters(value: u8, address: u64) -> Vec<u8> {
    [u64::from(value).to_le_bytes(), address.to_le_bytes()].concat()
}

/// Runs until the word that its parameter points to is not zero.
const SPIN: &str = ".visible .entry k(.param .u64 flag) {
    .reg .pred %go; .reg .b32 %v; .reg .b64 %p;
    ld.param.u64 %p, [flag];
AGAIN: ld.volatile.global.u32 %v, [%p]; setp.eq.u32 %go, %v, 0; @%go bra AGAIN;
    ret;
}";
