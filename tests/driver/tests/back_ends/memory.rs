//! Allocation and copies.

use warpbook_device::{Error, Launch, Layout, MemoryKind, Order, View};

use crate::{STORE, download, kernel, on_both, store_parameters, upload};

#[test]
fn bytes_are_filled_and_copied() {
    on_both(|device| {
        let (a, b) = (upload(device, &[1, 2, 3, 4]), upload(device, &[0; 4]));
        device.fill(a.address() + 1, 9, 2, None).unwrap();
        device.copy(b.address(), a.address() + 1, 3, None).unwrap();
        assert_eq!(download(&b), [9, 9, 4, 0]);
        assert_eq!(download(&upload(device, &[])), []);
        assert!(device.upload(b.address() + 2, &[0; 3], None).is_err());
    });
}

#[test]
fn too_large_an_allocation_names_the_sizes() {
    on_both(|device| {
        let Err(error) = device.allocate(1 << 50, MemoryKind::Device) else { panic!("it was allocated") };
        assert!(matches!(error, Error::OutOfMemory { .. }) && error.to_string().contains("1.0 PiB"), "{error}");
        assert_eq!(download(&upload(device, &[1])), [1]);
    });
}

#[test]
fn dropped_memory_is_free_again() {
    on_both(|device| {
        let before = device.memory_info().unwrap().free;
        for step in 1..4 {
            device.allocate(before - step, MemoryKind::Device).unwrap();
        }
        assert_eq!(device.memory_info().unwrap().free, before);
    });
}

#[test]
fn host_memory_is_shared_with_kernels_and_outlives_the_device() {
    for kind in [MemoryKind::Pinned, MemoryKind::Managed { attach_global: true }] {
        on_both(|device| {
            let (shared, plain) = (device.allocate(1, kind).unwrap(), upload(device, &[0]));
            let launch = Launch { parameters: &store_parameters(6, shared.address()), ..Launch::default() };
            kernel(device, STORE).launch(&launch, &mut || false).unwrap();
            device.close();
            // SAFETY: the buffer is alive, and no kernel runs.
            assert_eq!(unsafe { (shared.host_address().unwrap() as *const u8).read() }, 6);
            assert!(matches!(device.download(&mut [0], plain.address(), None), Err(Error::Stale { lost: false })));
        });
    }
}

#[test]
fn overlapping_views_copy_as_if_through_a_temporary() {
    on_both(|device| {
        let buffer = upload(device, &[0, 1, 2, 3, 4, 5]);
        let (forward, backward) = (Layout::new(&[3], &[2], 2).unwrap(), Layout::new(&[3], &[-2], 2).unwrap());
        let to = View { address: buffer.address(), layout: &forward };
        device.assign(to, View { address: buffer.address() + 4, layout: &backward }, None, &mut || false).unwrap();
        assert_eq!(download(&buffer), [4, 5, 2, 3, 0, 1]);
    });
}

#[test]
fn layouts_have_numbas_order_and_their_extent() {
    let check = |shape: &[i64], strides: &[i64]| {
        let layout = Layout::new(shape, strides, 4).unwrap();
        (layout.order(), layout.extent())
    };
    assert_eq!(check(&[2, 3], &[12, 4]), (Order::C, 0..24));
    assert_eq!(check(&[2, 3], &[4, 8]), (Order::F, 0..24));
    assert_eq!(check(&[1, 3], &[400, 4]), (Order::C, 0..12));
    assert_eq!(check(&[2, 3], &[0, 4]), (Order::Any, 0..12));
    assert_eq!(check(&[2, 3], &[12, -4]), (Order::Any, -8..16));
    assert_eq!(check(&[2, 0], &[0, 0]), (Order::C, 0..0));
    assert_eq!(check(&[], &[]), (Order::C, 0..4));
    assert!(Layout::new(&[1 << 40, 1 << 40], &[0, 0], 4).is_err());
}
