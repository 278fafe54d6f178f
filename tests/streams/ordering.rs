//! Streams change when work runs, never what it computes.

use std::thread;
use std::time::Duration;

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, array};
use gpu_runtime::prelude::*;

use crate::functions::{add, churn, divide, fault_of, row_sum, scatter, slow};
use crate::support::{Outcome, Random, Suite, assert_mentions, cases, child};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        a_dropped_array_outlives_its_reader, a_reader_follows_the_writer, a_writer_follows_the_readers,
        random_programs_match_one_stream, threads_read_one_array_on_their_own_streams,
        every_kind_of_call_takes_a_stream, arrays_outlive_their_stream, events_time_and_order_work,
    );
    cases!(suite.once: a_stream_decides_the_target);
    cases!(suite.whole_gpu: streams_overlap);
    cases!(suite.gpu:
        faults_cross_streams, an_orphan_goes_to_its_stream, a_dropped_stream_prints_its_orphan,
        targets_do_not_mix,
    );
    cases!(suite.child: abandon_a_fault);
}

fn streams<const N: usize>(target: Target) -> [Stream; N] {
    std::array::from_fn(|_| Stream::new(target).unwrap())
}

/// Occupies `stream` for a while, so that what is queued next has not run when the call returns.
pub fn delay(stream: &Stream) -> Result<(), Error> {
    let target = stream.target();
    churn::on(target).stream(stream).map_inplace(&mut stream.zeros(1)?, slow(target))
}

fn a_dropped_array_outlives_its_reader(target: Target) -> Outcome {
    let [a, b] = streams(target);
    for _ in 0..3 {
        let source = a.to_device(0..1000_u32)?;
        delay(&b)?;
        let result = add::on(target).stream(&b).map(&source, 1)?;
        drop(source);
        let mut next = a.zeros(1000)?;
        a.copy(7_u32, &mut next)?;
        assert_eq!(a.to_host(&next)?, Array1::from_elem(1000, 7));
        assert_eq!(b.to_host(&result)?, Array1::from_iter(1..1001));
    }
    Ok(())
}

fn a_reader_follows_the_writer(target: Target) -> Outcome {
    let ([a, b], rounds) = (streams(target), slow(target));
    let mut x = a.to_device(&[5])?;
    churn::on(target).stream(&a).map_inplace(&mut x, rounds)?;
    let mut y = add::on(target).stream(&b).map(&x, 1)?;
    churn::map_inplace(&mut y, rounds)?;
    assert_eq!(a.to_host(&y)?, array![churn(add(churn(5, rounds), 1), rounds)]);
    Ok(())
}

fn a_writer_follows_the_readers(target: Target) -> Outcome {
    let [a, b, c] = streams(target);
    let mut x = DeviceArray::from_host(target, &[5])?;
    delay(&a)?;
    let on_a = add::on(target).stream(&a).map(&x, 1)?;
    let on_b = add::on(target).stream(&b).map(&x, 2)?;
    churn::map_inplace(&mut DeviceArray::zeros(target, 1)?, 2 * slow(target))?;
    let on_default = add::map(&x, 3)?;
    c.copy(0, &mut x)?;
    let found = [on_a, on_b, on_default, x].map(|it| c.to_host(&it).unwrap()[0]);
    assert_eq!(found, [6, 7, 8, 0]);
    Ok(())
}

fn random_programs_match_one_stream(target: Target) -> Outcome {
    let (mut random, streams) = (Random::new(4), streams::<3>(target));
    let mut expected = [1, 2, 3, 4];
    let mut arrays = expected.map(|it| DeviceArray::from_host(target, &[it; 64]).unwrap());
    for _ in 0..300 {
        let (from, stream) = (random.below(4), streams.get(random.below(4)));
        let (to, rounds) =
            ((from + 1 + random.below(3)) % 4, slow(target) >> (4 + random.below(8)));
        let call = stream.map_or(churn::on(target), |stream| churn::on(target).stream(stream));
        let [source, destination] = arrays.get_disjoint_mut([from, to])?;
        match random.below(2) {
            0 => call.map_into(&*source, rounds, destination)?,
            _ => *destination = call.map(&*source, rounds)?,
        }
        expected[to] = churn(expected[from], rounds);
    }
    assert_eq!(arrays.map(|it| it.to_host().unwrap()[63]), expected);
    Ok(())
}

fn threads_read_one_array_on_their_own_streams(target: Target) -> Outcome {
    let mut shared = DeviceArray::from_host(target, &[100])?;
    let read = |step| {
        let stream = Stream::new(target)?;
        delay(&stream)?;
        add::on(target).stream(&stream).map(&shared, step)
    };
    let sums: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..24).map(|step| scope.spawn(move || read(step))).collect();
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    });
    shared.fill(0)?;
    for (sum, expected) in sums.into_iter().zip(100..) {
        assert_eq!(sum?.to_host()?, array![expected]);
    }
    Ok(())
}

/// Each call is made on the next stream while the one before is still held up.
fn every_kind_of_call_takes_a_stream(target: Target) -> Outcome {
    let [a, b, c, d] = streams(target);
    let (matrix, places) = (a.to_device(&array![[1, 2], [3, 4]])?, c.to_device(&[2, 0])?);
    for extra in 0..2 {
        let mut spread = c.zeros(3)?;
        delay(&a)?;
        let shifted = add::on(target).stream(&a).map(&matrix, extra)?;
        let sums = row_sum::on(target).stream(&b).map(&shifted)?;
        scatter::on(target).stream(&c).launch(&places, &sums, &mut spread)?;
        assert_eq!(add::on(target).stream(&d).reduce(&spread, 100)?, 110 + 4 * extra);
        assert_eq!(d.to_host(&spread)?, array![7 + 2 * extra, 0, 3 + 2 * extra]);
    }
    Ok(())
}

fn arrays_outlive_their_stream(target: Target) -> Outcome {
    let stream = Stream::new(target)?;
    delay(&stream)?;
    let quotient = divide::on(target).stream(&stream).map(12, &stream.to_device(&[3, 4])?)?;
    drop(stream);
    assert_eq!(add::map(&quotient, 1)?.to_host()?, array![5, 4]);
    Ok(())
}

fn events_time_and_order_work(target: Target) -> Outcome {
    let [a, b] = streams(target);
    let start = a.record()?;
    delay(&a)?;
    let end = a.record()?;
    b.wait_for(&end)?;
    b.synchronize()?;
    assert!(end.is_done()? && a.is_done()?);
    assert!(end.elapsed_since(&start)? > Duration::ZERO);
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    assert!(Event::record(target)?.elapsed_since(&start)? >= end.elapsed_since(&start)?);

    delay(&a)?;
    target.synchronize()?;
    assert!(a.is_done()?);
    Ok(())
}

fn a_stream_decides_the_target() -> Outcome {
    let stream = Stream::new(Target::Parallel)?;
    let x = DeviceArray::from_host(Target::Cpu, &[1])?;
    assert_eq!(add::on(Target::Auto).stream(&stream).map(&x, 1)?.target(), Target::Parallel);
    let error = add::on(Target::Gpu).stream(&stream).map(&[1], 1).unwrap_err();
    assert_mentions(error, &["the stream is of parallel", "runs on gpu"]);
    assert_eq!(Stream::new(Target::Auto)?.target() == Target::Gpu, Target::Gpu.is_available());
    Ok(())
}

/// The second round has nothing left to compile or allocate.
fn streams_overlap() -> Outcome {
    let [busy, idle] = streams(Target::Gpu);
    let (shared, mut slowly) = (DeviceArray::from_host(Target::Gpu, &[1])?, busy.zeros(1)?);
    let mut quickly = idle.zeros(1)?;
    for rounds in [1, 1 << 25] {
        churn::on(Target::Gpu).stream(&busy).map_into(&shared, rounds, &mut slowly)?;
        add::on(Target::Gpu).stream(&idle).map_into(&shared, rounds, &mut quickly)?;
        assert_eq!(idle.to_host(&quickly)?, array![1 + rounds]);
    }
    assert!(!busy.is_done()? && !busy.record()?.is_done()?);
    Ok(())
}

/// An array whose `element` will fault.
pub fn spoilt(stream: &Stream, element: usize) -> Result<DeviceArray1<u32>, Error> {
    let mut divisors = [1; 4];
    divisors[element] = 0;
    let divisors = stream.to_device(&divisors)?;
    delay(stream)?;
    divide::on(Target::Gpu).stream(stream).map(12, &divisors)
}

fn faults_cross_streams() -> Outcome {
    let [a, b] = streams(Target::Gpu);
    let source = spoilt(&a, 2)?;
    let derived = add::on(Target::Gpu).stream(&b).map(&source, 1)?;
    assert_eq!(fault_of(derived.to_host()).element(), Some(2));
    assert_eq!(fault_of(b.to_host(&source)).element(), Some(2));

    let survivor = spoilt(&Stream::new(Target::Gpu)?, 1)?;
    assert_eq!(fault_of(survivor.to_host()).element(), Some(1));
    drop((source, derived));
    Ok(a.synchronize()?)
}

fn an_orphan_goes_to_its_stream() -> Outcome {
    let [a, b] = streams(Target::Gpu);
    drop(add::on(Target::Gpu).stream(&b).map(&spoilt(&a, 3)?, 1)?);
    b.synchronize()?;
    Target::Gpu.synchronize()?;
    let elsewhere = thread::scope(|scope| scope.spawn(|| a.synchronize()).join().unwrap());
    assert_eq!(fault_of(elsewhere).element(), Some(3));
    Ok(a.synchronize()?)
}

fn abandon_a_fault() -> Outcome {
    Ok(spoilt(&Stream::new(Target::Gpu)?, 3).map(drop)?)
}

fn a_dropped_stream_prints_its_orphan() -> Outcome {
    assert_mentions(child("ordering::abandon_a_fault", &[]).1, &["functions.rs", "at element 3"]);
    Ok(())
}

fn targets_do_not_mix() -> Outcome {
    let (gpu, cpu) = (Stream::new(Target::Gpu)?, Stream::new(Target::Cpu)?);
    assert_mentions(cpu.to_host(&gpu.zeros::<u8, _>(1)?).unwrap_err(), &["lives on gpu"]);
    assert_mentions(gpu.record()?.elapsed_since(&cpu.record()?).unwrap_err(), &["cpu and gpu"]);
    delay(&gpu)?;
    cpu.wait_for(&gpu.record()?)?;
    assert!(gpu.is_done()?);
    Ok(())
}
