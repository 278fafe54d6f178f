//! Fourier transforms.

use std::f64::consts::TAU;

use gpu_runtime::__private::{Nvrtc, scaling_kernels};
use gpu_runtime::fft::{self, Real};
use gpu_runtime::ndarray::{Array1, Array2, ArrayD, Slice, SliceInfoElem, Zip, array};
use gpu_runtime::prelude::*;

use crate::kernels::compile_all;
use crate::numbers::{Exact, Number, assert_close, operand, sines, widen};
use crate::seeds::for_seeds;
use crate::support::{Outcome, Random, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        values_from_numpy, complex_in_any_layout, real_in_any_layout, real_in_place,
        long_and_prime_lengths, more_plans_than_are_kept, one_plan_on_two_streams, unusable_arguments,
    );
    cases!(suite.each_nvrtc: the_scaling_compiles);
}

fn values_from_numpy(target: Target) -> Outcome {
    let (a, z) = (sines(), Complex::new);
    let spectrum =
        fft::rfft(&DeviceArray::from_host(target, a.slice(s![..5, ..]))?, &[Axis(0), Axis(1)])?;
    let row = array![
        z(4.5771198398752535, 4.6014246916723005),
        z(0.01866735432597788, -0.02309248197557734),
        z(-1.519208873909656, 5.594538020479451),
        z(0.4441208431547484, -0.7082706200551745)
    ];
    assert_close(&spectrum.to_host()?.row(3), &row.into_dyn(), 20.0);

    let any =
        Zip::from(a.slice(s![..3, ..4])).and(a.slice(s![3..6, ..4])).map_collect(|&a, &b| z(a, b));
    let row = array![
        0.2083685709640949,
        0.19269280758641805,
        0.04032839116664975,
        0.06216925554870923,
        0.06469144505016507,
        0.21817421295556252
    ];
    assert_close(&fft::irfft(&any, &[Axis(0), Axis(1)], 6)?.row(1), &widen(&row), 20.0);
    let column = array![
        z(-0.5267463681320745, -0.22146633085055512),
        z(0.29912290757796856, 0.04316656795070173),
        z(-0.5291790347538221, -0.10960355376521191)
    ];
    assert_close(&fft::ifft(&any, &[Axis(0)])?.column(1), &column.into_dyn(), 20.0);
    Ok(())
}

/// The definition.
fn plain(mut values: ArrayD<Exact>, axes: &[usize], inverse: bool) -> ArrayD<Exact> {
    for &axis in axes {
        let len = values.len_of(Axis(axis));
        let (sign, scale) = if inverse { (1.0, 1.0 / len as f64) } else { (-1.0, 1.0) };
        let roots = Vec::from_iter(
            (0..len).map(|k| Exact::from_polar(scale, sign * TAU * k as f64 / len as f64)),
        );
        for mut lane in values.lanes_mut(Axis(axis)) {
            let old = lane.to_vec();
            for (k, new) in lane.iter_mut().enumerate() {
                *new = old.iter().enumerate().map(|(j, old)| old * roots[j * k % len]).sum();
            }
        }
    }
    values
}

fn shape_and_axes(random: &mut Random) -> (Vec<usize>, Vec<usize>) {
    let rank = random.pick(&[1, 2, 2, 3, 3, 4]);
    let lengths: &[usize] = if rank < 3 { &[1, 2, 6, 7, 16, 31, 45] } else { &[1, 2, 3, 4, 7] };
    let mut axes = Vec::from_iter(0..rank);
    if random.one_in(2) {
        random.shuffle(&mut axes);
    }
    let axes = axes.split_off(rank - 1 - random.below(rank.min(3)));
    ((0..rank).map(|_| random.pick(lengths)).collect(), axes)
}

fn complex_in_any_layout(target: Target) -> Outcome {
    fn check<T: Real>(target: Target, random: &mut Random) -> Outcome
    where
        Complex<T>: Number,
    {
        let ((shape, axes), inverse) = (shape_and_axes(random), random.one_in(2));
        let along = Vec::from_iter(axes.iter().copied().map(Axis));
        let [(lx, x), (ly, y)] = [(); 2].map(|()| operand::<Complex<T>>(random, &shape));
        let results = plain(widen(&lx.host(&x)), &axes, inverse);
        let (mut dx, mut dy) =
            (DeviceArray::from_host(target, &x)?, DeviceArray::from_host(target, &y)?);
        let fresh = if inverse {
            fft::ifft_into(lx.device(&dx), &along, ly.device_mut(&mut dy))?;
            fft::ifft_inplace(lx.device_mut(&mut dx), &along)?;
            fft::ifft(lx.host(&x), &along)?
        } else {
            fft::fft_into(lx.device(&dx), &along, ly.device_mut(&mut dy))?;
            fft::fft_inplace(lx.device_mut(&mut dx), &along)?;
            fft::fft(lx.host(&x), &along)?
        };
        assert_close(&fresh, &results, 30.0);
        for (layout, before, after) in [(lx, x, dx), (ly, y, dy)] {
            let mut expected = widen(&before);
            layout.host_mut(&mut expected).assign(&results);
            assert_close(&after.to_host()?, &expected, 30.0);
        }
        Ok(())
    }
    for_seeds(target, |it| {
        if it.one_in(2) { check::<f32>(target, it) } else { check::<f64>(target, it) }
    })
}

fn real_in_any_layout(target: Target) -> Outcome {
    fn check<T: Real + Number>(target: Target, random: &mut Random) -> Outcome
    where
        Complex<T>: Number,
    {
        let (shape, axes) = shape_and_axes(random);
        let along = Vec::from_iter(axes.iter().copied().map(Axis));
        let (&last, leading) = axes.split_last().expect("an axis");
        let (len, mut halved) = (shape[last], shape.clone());
        halved[last] = len / 2 + 1;
        let ((lx, x), (lz, z)) =
            (operand::<T>(random, &shape), operand::<Complex<T>>(random, &halved));
        let (mut dx, mut dz) =
            (DeviceArray::from_host(target, &x)?, DeviceArray::from_host(target, &z)?);

        // As in NumPy, even for elements that are not the spectrum of anything real.
        let half = plain(widen(&lz.host(&z)), leading, true);
        let whole = ArrayD::from_shape_fn(&shape[..], |mut at| {
            let is_mirrored = at[last] > len / 2;
            at[last] = at[last].min(len - at[last]);
            if is_mirrored { half[at].conj() } else { half[at] }
        });
        let signal = plain(whole, &[last], true).mapv(|it| Exact::from(it.re));
        assert_close(&fft::irfft(lz.device(&dz), &along, len)?.to_host()?, &signal, 30.0);
        assert!(dz.to_host()? == z);

        let mut spectrum = plain(widen(&lx.host(&x)), &axes, false);
        spectrum.slice_axis_inplace(Axis(last), Slice::from(..halved[last]));
        assert_close(&fft::rfft(lx.host(&x), &along)?, &spectrum, 30.0);
        fft::rfft_into(lx.device(&dx), &along, lz.device_mut(&mut dz))?;
        assert!(dx.to_host()? == x);
        fft::irfft_into(lz.device(&dz), &along, lx.device_mut(&mut dx))?;
        assert_close(&dx.to_host()?, &widen(&x), 30.0);
        Ok(())
    }
    for_seeds(target, |it| {
        if it.one_in(2) { check::<f32>(target, it) } else { check::<f64>(target, it) }
    })
}

fn real_in_place(target: Target) -> Outcome {
    fn check<T: Real + Number>(target: Target, random: &mut Random) -> Outcome
    where
        Complex<T>: Number,
    {
        let (mut shape, mut axes) = shape_and_axes(random);
        let last = shape.len() - 1;
        axes.retain(|&axis| axis != last);
        axes.truncate(2);
        let along = Vec::from_iter(axes.iter().chain([&last]).copied().map(Axis));
        let x = ArrayD::from_shape_simple_fn(&shape[..], || T::random(random));
        let (len, margin) = (shape[last], random.below(2));
        shape[last] = len / 2 + 1 + margin;
        let z = ArrayD::from_shape_simple_fn(&shape[..], || Complex::<T>::random(random));
        // Perhaps without each row's first element, and with the other axes backwards.
        let step = random.pick(&[1, 1, -1]);
        let slices = (0..last).map(|_| Slice::new(0, None, step)).chain([Slice::from(margin..)]);
        let part = Vec::from_iter(slices.map(SliceInfoElem::from));
        let signal = fft::irfft(z.slice(&part[..]), &along, len)?;
        let mut spectrum = widen(&z);
        spectrum.slice_mut(&part[..]).assign(&widen(&fft::rfft(&x, &along)?));

        let (mut host, mut device) = (z.clone(), DeviceArray::from_host(target, &z)?);
        let (mut rows, mut device_rows) = (host.slice_mut(&part[..]), device.slice_mut(&part[..]));
        target.scope(|| fft::irfft_inplace(&mut rows, &along, len))?;
        fft::irfft_inplace(&mut device_rows, &along, len)?;
        assert_close(&fft::reals(&rows, len)?, &widen(&signal), 30.0);
        assert_close(&fft::reals(&device_rows, len)?.to_host()?, &widen(&signal), 30.0);

        fft::reals(&mut rows, len)?.assign(&x);
        fft::reals(&mut device_rows, len)?.assign(&x)?;
        target.scope(|| fft::rfft_inplace(&mut rows, &along, len))?;
        fft::rfft_inplace(&mut device_rows, &along, len)?;
        assert_close(&host, &spectrum, 30.0);
        assert_close(&device.to_host()?, &spectrum, 30.0);
        Ok(())
    }
    for_seeds(target, |it| {
        if it.one_in(2) { check::<f32>(target, it) } else { check::<f64>(target, it) }
    })?;

    let mut z = DeviceArray::<Complex<f32>, _>::zeros(target, (3, 3))?;
    assert_mentions(fft::reals(&z, 6).unwrap_err(), &["reals", "last axis of 4", "[3, 3]"]);
    assert_mentions(fft::reals(&z.t(), 5).unwrap_err(), &["adjacent", "stride is 3"]);
    assert_mentions(fft::reals(&z.to_host()?, 0).unwrap_err(), &["no points"]);
    assert_mentions(fft::rfft_inplace(&mut z, &[Axis(0)], 4).unwrap_err(), &["last axis, 1"]);
    assert_mentions(fft::irfft_inplace(&mut z, &[Axis(1)], 3).unwrap_err(), &["last axis of 2"]);
    let mut none = Array2::<Complex<f32>>::zeros((0, 3));
    fft::rfft_inplace(&mut none, &[Axis(1)], 5)?;
    assert_eq!(fft::reals(&mut none, 5)?.dim(), (0, 5));
    let repeated = array![Complex::new(1.0_f32, 2.0)];
    assert_eq!(fft::reals(&repeated.broadcast((2, 1)).unwrap(), 1)?, array![[1.0], [1.0]]);
    let row = Array1::<Complex<f32>>::zeros(3);
    let too_many = fft::reals(&row.broadcast((isize::MAX as usize / 3, 3)).unwrap(), 5).map(drop);
    assert!(matches!(too_many, Err(gpu_runtime::Error::TooLarge { .. })), "{too_many:?}");
    let (half, len) = (1 << 62, (1 << 63) - 1);
    let long = DeviceArray::<Complex<f32>, _>::zeros(target, (0, half))?;
    assert_eq!(fft::reals(&long, len)?.dim(), (0, len));
    Ok(())
}

fn long_and_prime_lengths(target: Target) -> Outcome {
    for (rows, columns) in [(1, 10_007), (211, 400), (3000, 19)] {
        let turns = |i: usize, j: usize| {
            (2 * i % rows) as f64 / rows as f64 + (5 * j % columns) as f64 / columns as f64
        };
        let wave = Array2::from_shape_fn((rows, columns), |(i, j)| (TAU * turns(i, j)).cos());
        let mut expected = Array2::zeros((rows, columns / 2 + 1));
        expected[[2 % rows, 5]] = wave.len() as f64 / 2.0;
        let spectrum = fft::rfft(&DeviceArray::from_host(target, &wave)?, &[Axis(0), Axis(1)])?;
        assert_close(&spectrum.to_host()?, &widen(&expected), 30.0);
        assert_close(
            &fft::irfft(&spectrum, &[Axis(0), Axis(1)], columns)?.to_host()?,
            &widen(&wave),
            100.0,
        );
    }
    Ok(())
}

fn more_plans_than_are_kept(target: Target) -> Outcome {
    let ones = DeviceArray::full(target, 40, Complex::<f32>::ONE)?;
    let spectra = (1..=40).chain(1..3).map(|len| fft::fft(ones.slice(s![..len]), &[Axis(0)]));
    for spectrum in spectra.collect::<Result<Vec<_>, _>>()? {
        let mut expected = Array1::zeros(spectrum.len());
        expected[0] = spectrum.len() as f64;
        assert_close(&spectrum.to_host()?, &widen(&expected), 30.0);
    }
    Ok(())
}

fn one_plan_on_two_streams(target: Target) -> Outcome {
    let (mut random, streams) = (Random::new(1), [Stream::new(target)?, Stream::new(target)?]);
    let signals =
        [(); 2].map(|()| Array1::from_shape_simple_fn(20_011, || Exact::random(&mut random)));
    let mut arrays = [streams[0].to_device(&signals[0])?, streams[1].to_device(&signals[1])?];
    for (stream, array) in streams.iter().zip(&mut arrays) {
        stream.fft_inplace(&mut *array, &[Axis(0)])?;
        stream.ifft_inplace(array, &[Axis(0)])?;
    }
    for (array, signal) in arrays.iter().zip(signals) {
        assert_close(&array.to_host()?, &signal.into_dyn(), 100.0);
    }
    Ok(())
}

fn unusable_arguments(target: Target) -> Outcome {
    let z = DeviceArray::<Complex<f32>, _>::zeros(target, (2, 3, 0, 4))?;
    assert_eq!(fft::irfft(&z, &[Axis(0), Axis(3)], 7)?.dim(), (2, 3, 0, 7));
    assert_mentions(fft::fft(&z, &[Axis(4)]).unwrap_err(), &["fft", "no axis 4"]);
    assert_mentions(fft::ifft(&z, &[Axis(2)]).unwrap_err(), &["ifft", "axis 2", "no points"]);
    for axes in [&[][..], &[Axis(1); 2], &[0, 1, 2, 3].map(Axis)] {
        assert_mentions(fft::fft(&z, axes).unwrap_err(), &["one to three different axes"]);
    }
    assert_mentions(fft::irfft(&z, &[Axis(3)], 8).unwrap_err(), &["8 real points have 5", "has 4"]);
    assert_mentions(fft::irfft(&[Complex::<f32>::ONE], &[Axis(0)], 0).unwrap_err(), &["no points"]);
    let short = fft::rfft_into(&[0.0_f32; 4], &[Axis(0)], &mut [Complex::ZERO; 2]);
    assert_mentions(short.unwrap_err(), &["rfft_into", "[2]", "[3]"]);
    Ok(())
}

fn the_scaling_compiles(nvrtc: &Nvrtc) -> Outcome {
    compile_all(nvrtc, scaling_kernels::<f32>()?)
}
