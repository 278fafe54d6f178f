//! Pinned arrays, and copies that the host does not wait for.

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, Array2, Ix1, array};
use gpu_runtime::prelude::*;

use crate::functions::{add, fault_of};
use crate::ordering::{delay, spoilt};
use crate::support::{Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        a_pinned_array_is_a_host_array, a_round_trip_through_two_streams, any_layout_transfers,
        a_transfer_can_be_forgotten_or_dropped, a_wrong_shape_is_an_error,
    );
    cases!(suite.gpu: a_download_reports_the_fault, ordinary_memory_also_transfers);
}

fn a_pinned_array_is_a_host_array(target: Target) -> Outcome {
    let source = PinnedArray::from_host(target, array![[1, 2], [3, 4]].t())?;
    let mut out = PinnedArray::zeros(target, (2, 2))?;
    assert_eq!((out.sum(), out.is_pinned()), (0, target == Target::Gpu));
    add::map_into(&source, 10, &mut out)?;
    out[[0, 0]] = 0;
    assert_eq!(out.view(), array![[0, 13], [12, 14]]);
    assert!(PinnedArray::<u8, _>::zeros(target, (0, 3))?.is_empty());
    let huge = PinnedArray::<u64, _>::zeros(target, 1 << 60);
    assert!(matches!(huge, Err(Error::OutOfMemory { gpu: None, .. })));
    Ok(())
}

fn a_round_trip_through_two_streams(target: Target) -> Outcome {
    let (a, b) = (Stream::new(target)?, Stream::new(target)?);
    let mut source = PinnedArray::from_host(target, 0..5000_u32)?;
    let (mut out, mut x) = (PinnedArray::zeros(target, 5000)?, a.zeros(5000)?);
    for round in 1..4 {
        delay(&a)?;
        let upload = a.upload(source, &mut x)?;
        add::on(target).stream(&b).map_inplace(&mut x, 1)?;
        let download = b.download(&x, out)?;
        x.fill(0)?;
        (out, source) = (upload.wait()?, download.wait()?);
        assert_eq!(source.view(), Array1::from_iter(round..5000 + round));
    }
    Ok(())
}

fn any_layout_transfers(target: Target) -> Outcome {
    let stream = Stream::new(target)?;
    let host = Array2::from_shape_fn((40, 30), |(row, column)| (100 * row + column) as u32);
    let mut x = stream.zeros((30, 80))?;
    let mut turned = x.slice_mut(s![.., ..;-2]).reversed_axes();
    stream.upload(PinnedArray::from_host(target, &host)?, &mut turned)?.wait()?;
    assert_eq!(x.slice(s![.., ..;-2]).t().to_host()?, host);

    let mut out = PinnedArray::zeros(target, (30, 20))?;
    out.invert_axis(Axis(0));
    let out = stream.download(&x.slice(s![.., 3..;4]), out)?.wait()?;
    assert_eq!(out.view(), host.slice(s![..;-2, ..]).t().mapv(|it| it - 100));
    Ok(())
}

fn a_transfer_can_be_forgotten_or_dropped(target: Target) -> Outcome {
    let stream = Stream::new(target)?;
    let (mut forgotten, mut dropped) = (stream.zeros(3)?, stream.zeros(3)?);
    delay(&stream)?;
    std::mem::forget(stream.upload(PinnedArray::from_host(target, &[1, 2, 3])?, &mut forgotten)?);
    drop(stream.upload(PinnedArray::from_host(target, &[4, 5, 6])?, &mut dropped)?);
    assert!(stream.is_done()?);
    assert_eq!(add::map(&forgotten, &dropped)?.to_host()?, array![5, 7, 9]);
    Ok(())
}

fn a_wrong_shape_is_an_error(target: Target) -> Outcome {
    let stream = Stream::new(target)?;
    let pinned = |len| PinnedArray::<u8, Ix1>::zeros(target, len);
    let mut x = stream.zeros(3)?;
    let seven = PinnedArray::from_host(target, &[7_u8])?;
    let (error, kept) = stream.upload(seven, &mut x).unwrap_err().into_parts();
    assert_mentions(error, &["upload", "[3]", "[1]"]);
    assert_eq!(kept.view(), array![7]);
    assert_mentions(stream.download(&x, pinned(4)?).unwrap_err(), &["download", "[4]", "[3]"]);
    assert!(stream.download(&x.slice(s![..0]), pinned(0)?)?.wait()?.is_empty());
    Ok(())
}

fn a_download_reports_the_fault() -> Outcome {
    let stream = Stream::new(Target::Gpu)?;
    let download = stream.download(&spoilt(&stream, 1)?, PinnedArray::zeros(Target::Gpu, 4)?)?;
    assert_eq!(fault_of(download.wait().map_err(Into::into)).element(), Some(1));
    stream.synchronize()?;

    drop(stream.download(&spoilt(&stream, 2)?, PinnedArray::zeros(Target::Gpu, 4)?)?);
    assert_eq!(fault_of(stream.synchronize()).element(), Some(2));
    Ok(())
}

fn ordinary_memory_also_transfers() -> Outcome {
    for (array, stream) in [(Target::Cpu, Target::Gpu), (Target::Gpu, Target::Cpu)] {
        let stream = Stream::new(stream)?;
        let download =
            stream.download(&stream.to_device(&[1, 2])?, PinnedArray::zeros(array, 2)?)?;
        assert!(download.is_done()?);
        assert_eq!(download.wait()?.view(), array![1, 2]);
    }
    Ok(())
}
