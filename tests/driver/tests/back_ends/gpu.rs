//! What only the driver's back end does.

use warpbook_device::{Error, Launch, LoadOptions, MemoryKind};

use crate::{SPIN, STORE, download, kernel, on_gpu, stand_in, store_parameters, upload};

#[test]
fn an_interrupt_ends_the_wait_and_a_poke_ends_the_kernel() {
    on_gpu(|device| {
        let (kernel, flag) = (kernel(device, SPIN), upload(device, &[0, 0, 0, 0, 3]));
        let stream = device.create_stream().unwrap();
        let parameters = &flag.address().to_le_bytes();
        kernel.launch(&Launch { parameters, stream: Some(&stream), ..Launch::default() }, &mut || false).unwrap();
        assert!(matches!(device.synchronize(&mut || true), Err(Error::Interrupted)));
        assert!(matches!(stream.synchronize(&mut || true), Err(Error::Interrupted)));
        // None of these may wait for the kernel.
        drop(device.allocate(1 << 20, MemoryKind::Device).unwrap());
        let mut seen = [0];
        device.peek(&mut seen, flag.address() + 4).unwrap();
        assert_eq!(seen, [3]);
        device.poke(flag.address(), &[1]).unwrap();
        device.synchronize(&mut || false).unwrap();
    });
}

#[test]
fn a_fault_is_reported_late_and_once_and_a_new_context_works() {
    let (_turn, machine) = stand_in();
    let device = machine.open(0).unwrap();
    let (kernel, old) = (kernel(&device, STORE), upload(&device, &[1]));
    kernel.launch(&Launch { parameters: &store_parameters(1, 64), ..Launch::default() }, &mut || false).unwrap();
    assert!(matches!(device.synchronize(&mut || false), Err(Error::Lost { code: 700, .. })));
    assert!(matches!(device.download(&mut [0], old.address(), None), Err(Error::Stale { lost: true })));
    assert!(machine.close(0).is_none());
    let fresh = machine.open(0).unwrap();
    assert_ne!(fresh.id(), device.id());
    let new = upload(&fresh, &[2]);
    drop((kernel, old, device));
    assert_eq!(download(&new), [2]);
    fresh.close();
}

#[test]
fn ptx_from_the_future_loads_unless_it_uses_what_is_new() {
    on_gpu(|device| {
        assert_eq!(device.properties().ptx_version, (9, 0));
        let load = |body: &str| {
            let text = format!(".version 9.1\n.target sm_90\n.address_size 64\n.visible .entry k() {{ {body} }}\n");
            device.load(&[&text], &LoadOptions::default())
        };
        load("ret;").unwrap();
        let Err(error) = load("frobnicate;") else { panic!("it loaded") };
        let words = ["CUDA 13.0, which is too old for PTX ISA 9.1", "WARPBOOK_DEVICE=emulator", "frobnicate"];
        assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
    });
}

#[test]
fn dropped_memory_is_reused_only_while_there_is_one_stream() {
    on_gpu(|device| {
        let allocate = || device.allocate(4096, MemoryKind::Device).unwrap().address();
        let first = allocate();
        assert_eq!(allocate(), first);
        let _stream = device.create_stream().unwrap();
        assert_ne!(allocate(), first);
    });
}
