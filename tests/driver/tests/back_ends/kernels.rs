//! Modules, launches, streams and events.

use std::sync::mpsc;

use warpbook_device::{Device, Error, Launch, LoadOptions};

use crate::{SPIN, STORE, download, kernel, on_both, ptx, store_parameters, upload};

#[test]
fn parameters_arrive_in_plain_and_cooperative_launches() {
    on_both(|device| {
        let (kernel, out) = (kernel(device, STORE), upload(device, &[0; 2]));
        for (offset, cooperative) in [(0, false), (1, true)] {
            let parameters = &store_parameters(7 + offset, out.address() + u64::from(offset));
            kernel.launch(&Launch { parameters, cooperative, ..Launch::default() }, &mut || false).unwrap();
        }
        assert_eq!(download(&out), [7, 8]);
        let short = kernel.launch(&Launch { parameters: &[0; 8], ..Launch::default() }, &mut || false);
        assert!(matches!(short, Err(Error::Invalid(_))), "{short:?}");
    });
}

#[test]
fn texts_link_and_globals_are_found() {
    let caller = ptx(".extern .func (.param .b32 r) answer();
        .visible .global .align 4 .u32 result;
        .visible .entry k() {
            .reg .b32 %v;
            { .param .b32 r; call.uni (r), answer, (); ld.param.b32 %v, [r]; }
            st.global.u32 [result], %v; ret;
        }");
    let callee =
        ptx(".visible .func (.param .b32 r) answer() { .reg .b32 %v; mov.u32 %v, 42; st.param.b32 [r], %v; ret; }");
    on_both(|device| {
        let module = device.load(&[&caller, &callee], &LoadOptions { max_registers: Some(32) }).unwrap();
        module.kernel("k").unwrap().launch(&Launch::default(), &mut || false).unwrap();
        let (address, size) = module.global("result").unwrap();
        let mut result = vec![0; size];
        device.download(&mut result, address, None).unwrap();
        assert_eq!(result, 42u32.to_le_bytes());
        assert!(matches!(module.global("other"), Err(Error::NotFound(_))));
        assert!(matches!(module.kernel("answer"), Err(Error::NotFound(_))));
    });
}

#[test]
fn a_failed_jit_shows_its_log() {
    let (bad, empty) = (ptx(".visible .entry k() { frobnicate; }"), ptx(""));
    on_both(|device| {
        for texts in [&[bad.as_str()][..], &[&empty, &bad]] {
            let Err(Error::Jit { log }) = device.load(texts, &LoadOptions::default()) else { panic!("it loaded") };
            assert!(log.contains("line 4") && log.contains("frobnicate"), "{log}");
        }
    });
}

#[test]
fn a_launch_past_a_limit_names_it() {
    on_both(|device| {
        let kernel = kernel(device, ".visible .entry k() .maxntid 512, 1, 1 { ret; }");
        let cases = [
            (Launch { block: [40, 40, 1], ..Launch::default() }, ["1600", "1024"]),
            (Launch { block: [u32::MAX; 3], ..Launch::default() }, ["threads", "1024"]),
            (Launch { block: [1, 1, 65], ..Launch::default() }, ["z size is 65", "64"]),
            (Launch { block: [513, 1, 1], ..Launch::default() }, ["513", "512"]),
            (Launch { grid: [0, 1, 1], ..Launch::default() }, ["grid's x size is 0", "from 1"]),
            (Launch { grid: [1, 65_536, 1], ..Launch::default() }, ["65536", "65535"]),
            (Launch { shared_bytes: 232_449, ..Launch::default() }, ["232449", "232448"]),
            (Launch { grid: [5000, 1, 1], cooperative: true, ..Launch::default() }, ["5000", "4224"]),
        ];
        for (launch, words) in cases {
            let Err(Error::Limit(message)) = kernel.launch(&launch, &mut || false) else { panic!("{words:?}") };
            assert!(words.iter().all(|word| message.contains(word)), "{message}");
        }
        kernel.launch(&Launch { shared_bytes: 232_448, ..Launch::default() }, &mut || false).unwrap();
        kernel.reserve_calls(200).unwrap();
        device.synchronize(&mut || false).unwrap();
    });
}

#[test]
fn a_poke_from_another_thread_reaches_a_running_kernel() {
    on_both(|device| {
        let (kernel, flag) = (kernel(device, SPIN), upload(device, &[0; 4]));
        let launch = Launch { parameters: &flag.address().to_le_bytes(), ..Launch::default() };
        // The interrupt is polled only while the kernel runs.
        let mut release = || {
            std::thread::scope(|scope| scope.spawn(|| device.poke(flag.address(), &[1])).join()).unwrap().unwrap();
            false
        };
        kernel.launch(&launch, &mut release).unwrap();
        device.synchronize(&mut release).unwrap();
        assert_eq!(download(&flag), [1, 0, 0, 0]);
    });
}

#[test]
fn an_interrupt_ends_a_kernel_on_the_emulator() {
    let device = Device::emulator();
    let (kernel, flag) = (kernel(&device, SPIN), upload(&device, &[0; 4]));
    let launch = Launch { parameters: &flag.address().to_le_bytes(), ..Launch::default() };
    assert!(matches!(kernel.launch(&launch, &mut || true), Err(Error::Interrupted)));
    assert_eq!(download(&flag), [0; 4]);
}

#[test]
fn a_fault_on_the_emulator_leaves_the_device_usable() {
    let device = Device::emulator();
    let kept = upload(&device, &[5]);
    let launch = Launch { parameters: &store_parameters(1, 64), ..Launch::default() };
    assert!(matches!(kernel(&device, STORE).launch(&launch, &mut || false), Err(Error::Fault(_))));
    assert_eq!(download(&kept), [5]);
}

#[test]
fn callbacks_and_events_keep_their_place_in_a_stream() {
    on_both(|device| {
        let stream = device.create_stream().unwrap();
        let [start, end] = [(); 2].map(|()| device.create_event(true).unwrap());
        assert!(matches!(start.elapsed_ms(&end), Err(Error::Invalid(_))));
        let (sender, receiver) = mpsc::channel();
        start.record(Some(&stream)).unwrap();
        for order in 0..3 {
            let sender = sender.clone();
            stream.add_callback(Box::new(move |status| sender.send((order, status)).unwrap())).unwrap();
        }
        end.record(Some(&stream)).unwrap();
        end.synchronize(&mut || false).unwrap();
        assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [(0, 0), (1, 0), (2, 0)]);
        assert!(end.is_done().unwrap());
        assert!(start.elapsed_ms(&end).unwrap() > 0.0 && end.elapsed_ms(&start).unwrap() < 0.0);
    });
}

#[test]
fn a_stream_of_another_device_is_refused() {
    on_both(|device| {
        let foreign = Device::emulator().create_stream().unwrap();
        let buffer = upload(device, &[0]);
        assert!(matches!(device.fill(buffer.address(), 1, 1, Some(&foreign)), Err(Error::Invalid(_))));
    });
}
