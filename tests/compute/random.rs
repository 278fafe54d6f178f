//! Random numbers: the same everywhere, and distributed as they should be.

use std::fmt::Debug;

use gpu_runtime::__private::{Instance, Nvrtc, fill_kernels};
use gpu_runtime::ndarray::{Array1, Array2, array};
use gpu_runtime::prelude::*;
use gpu_runtime::random::{Curand, CurandAlgorithm, Distribution, Normal, Rng};
use gpu_runtime::special::norm_cdf;

use crate::functions::fault_of;
use crate::kernels::compile_all;
use crate::layout::{self, Layout};
use crate::seeds::for_seeds;
use crate::support::{Outcome, Random, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        a_published_vector, annotated_code_matches_plain_code, fills_match_single_draws,
        a_part_alone, the_end_is_never_drawn, whole_ranges, a_generator_in_an_array,
        unusable_distributions, any_size_of_block,
    );
    cases!(suite.once:
        any_number_of_threads, distributions_fit, draws_are_independent, curand_needs_a_gpu,
    );
    cases!(suite.gpu: curand_matches_its_host_generators, curand_continues_across_streams);
    cases!(suite.each_nvrtc: draws_compile);
}

#[vectorize]
fn word(position: u64, seed: u64) -> u32 {
    let mut rng = Rng::new(seed, 0);
    rng.skip(position);
    rng.next_u32()
}

fn a_published_vector(_: Target) -> Outcome {
    assert_eq!(word::map(0..4, 0)?, array![0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    Ok(())
}

/// Draws of every kind, in an order that is random too.
#[vectorize]
fn walk(stream: u64, seed: u64) -> (f64, u64) {
    let (mut rng, mut sum, mut bits) = (Rng::new(seed, stream), 0.0, 0);
    for _ in 0..20 {
        match rng.below(5) {
            0 => sum += (rng.uniform_f32() - rng.uniform_f32()) as f64,
            1 => sum += rng.uniform_f64(),
            2 => sum += (rng.normal_f32() * rng.normal_f32()) as f64,
            3 => sum += rng.normal_f64() * rng.normal_f64(),
            _ => bits ^= rng.next_u64() ^ rng.next_u32() as u64,
        }
    }
    (sum, bits)
}

fn annotated_code_matches_plain_code(_: Target) -> Outcome {
    let (sums, bits) = walk::map(0..2000, 7)?;
    assert!((0..2000).map(|stream| walk(stream, 7)).eq(sums.into_iter().zip(bits)));
    Ok(())
}

fn check_fill<T: DeviceType + Debug + Default + PartialEq>(
    (target, random): (Target, &mut Random),
    distribution: impl Distribution<T>,
    draw: impl Fn(&mut Rng) -> T,
) -> Outcome {
    let shape = layout::shape(random);
    let (layout, mut rng) =
        (Layout::random(random, &shape), Rng::new(random.bits(), random.bits()));
    rng.skip(random.pick(&[0, 1, 2, 3, (1 << 34) - 7, u64::MAX - 9]));
    let (mut expected, mut singly) = (layout.parent(T::default), rng);
    let mut device = DeviceArray::from_host(target, &expected)?;
    rng.fill(layout.device_mut(&mut device), distribution)?;
    layout.host_mut(&mut expected).iter_mut().for_each(|it| *it = draw(&mut singly));
    assert!(device.to_host()? == expected, "{layout:?}");
    assert_eq!(rng.next_u64(), singly.next_u64());
    Ok(())
}

fn fills_match_single_draws(target: Target) -> Outcome {
    for_seeds(target, |random| {
        let (kind, at) = (random.below(5), (target, random));
        match kind {
            0 => check_fill(at, -1.0..3.0_f32, |rng| rng.uniform_f32().mul_add(4.0, -1.0)),
            1 => check_fill(at, 0.0..1.0_f64, Rng::uniform_f64),
            2 => check_fill(at, Normal::standard(), Rng::normal_f32),
            3 => {
                let normal = Normal { mean: 5.0, std_dev: 0.3 };
                check_fill(at, normal, |rng| rng.normal_f64().mul_add(0.3, 5.0))
            }
            _ => check_fill(at, -3..=300_i16, |rng| rng.below(304) as i16 - 3),
        }
    })
}

fn a_part_alone(target: Target) -> Outcome {
    let whole = Rng::new(1, 2).array(target, 100_003, Normal::<f32>::standard())?.to_host()?;
    let (mut rng, mut part, stream) = (Rng::new(1, 2), vec![0.0; 50_000], Stream::new(target)?);
    rng.skip(33_333);
    let (first, second) = part.split_at_mut(20_001);
    rng.fill(first, Normal::<f32>::standard())?;
    stream.fill_random(&mut rng, second, Normal::standard())?;
    assert!(whole.slice(s![33_333..83_333]).to_vec() == part);
    Ok(())
}

fn any_number_of_threads() -> Outcome {
    let with = |threads| -> Result<_, Box<dyn std::error::Error>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let fill = || Rng::new(5, 0).array(Target::Parallel, 200_001, Normal::<f32>::standard());
        let walks = pool.install(|| walk::on(Target::Parallel).map(0..2000, 5))?;
        Ok((pool.install(fill)?.to_host()?, walks))
    };
    assert!(with(1)? == with(8)?);
    Ok(())
}

#[kernel]
fn draw(out: &mut [f32], seed: u64) {
    let i = global_idx().x;
    if i < out.len() {
        let mut rng = Rng::new(seed, i as u64);
        out[i] = rng.normal_f32() + rng.uniform_f32();
    }
}

fn any_size_of_block(target: Target) -> Outcome {
    let plain = (0..1000).map(|i| Rng::new(5, i)).map(|mut it| it.normal_f32() + it.uniform_f32());
    let expected = Vec::from_iter(plain);
    for block in [32, 256] {
        let mut found = vec![0.0; 1000];
        draw::on(target).block(block).launch(&mut found, 5)?;
        assert!(found == expected, "blocks of {block}");
    }
    Ok(())
}

fn the_end_is_never_drawn(target: Target) -> Outcome {
    let (mut rng, next) = (Rng::new(3, 0), 1.0_f32.next_up());
    let values = rng.array(target, 1000, 1.0..next.next_up())?;
    assert_eq!((values.min()?, values.max()?), (1.0, next));
    Ok(())
}

fn whole_ranges(target: Target) -> Outcome {
    let mut rng = Rng::new(4, 0);
    let bytes = rng.array(target, 10_000, i8::MIN..=i8::MAX)?;
    assert_eq!((bytes.min()?, bytes.max()?), (i8::MIN, i8::MAX));
    let words = rng.array(target, 10_000, 0..=u64::MAX)?;
    assert!((words.mean()? / u64::MAX as f64 - 0.5).abs() < 0.015);
    assert_eq!(rng.array(target, 3, 7..8_usize)?.to_host()?, array![7, 7, 7]);
    Ok(())
}

#[vectorize]
fn roll(mut rng: Rng, sides: u64) -> (Rng, u64, f32) {
    let (face, noise) = (rng.below(sides), rng.normal_f32());
    (rng, face, noise)
}

fn a_generator_in_an_array(target: Target) -> Outcome {
    let (zeroed, mut plain) = (DeviceArray1::<Rng>::zeros(target, 1)?, Rng::new(0, 0));
    let (_, face, noise) = roll::map(&roll::map(&zeroed, 6)?.0, 1000)?;
    plain.skip(2);
    assert_eq!((face.max()?, noise.max()?), (plain.below(1000), plain.normal_f32()));
    assert_mentions(fault_of(roll::map(&[plain], 0)), &["no integer below 0"]);
    Ok(())
}

#[allow(clippy::reversed_empty_ranges)]
fn unusable_distributions(target: Target) -> Outcome {
    let mut rng = Rng::new(0, 0);
    assert_mentions(rng.array(target, 1, 5..5_i16).unwrap_err(), &["array:", "5..5", "empty"]);
    assert_mentions(rng.fill(&mut [0], 5..5_i16).unwrap_err(), &["fill:"]);
    let queued = Stream::new(target)?.fill_random(&mut rng, &mut [0], 5..5_i16);
    assert_mentions(queued.unwrap_err(), &["fill_random:"]);
    for range in [1.0..1.0, 2.0..1.0, 0.0..f32::NAN, f32::MIN..f32::MAX] {
        assert_mentions(rng.array(target, 1, range).unwrap_err(), &["positive and finite"]);
    }
    let negative = Normal { mean: 0.0, std_dev: -1.0_f32 };
    assert_mentions(rng.array(target, 1, negative).unwrap_err(), &["std_dev: -1.0"]);
    assert_eq!(rng.next_u32(), 0x6627_e8d5);
    Ok(())
}

const SAMPLES: usize = 1 << 18;

/// Pearson's test. A right generator fails it once in a million seeds.
#[track_caller]
fn assert_even(counts: impl IntoIterator<Item = usize>, what: &str) {
    let counts: Vec<_> = counts.into_iter().map(|count| count as f64).collect();
    let (expected, freedom) =
        (counts.iter().sum::<f64>() / counts.len() as f64, counts.len() as f64 - 1.0);
    let statistic: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    let score = (statistic - freedom) / (2.0 * freedom).sqrt();
    assert!(score.abs() < 5.0, "{what}: {statistic} for {freedom} degrees of freedom");
}

/// Maps a draw to a number that should be uniform in 0..1.
type Kind = (&'static str, fn(&mut Rng) -> f64);

const KINDS: [Kind; 6] = [
    ("uniform_f32", |rng| rng.uniform_f32().into()),
    ("uniform_f64", Rng::uniform_f64),
    ("normal_f32", |rng| norm_cdf(f64::from(rng.normal_f32()))),
    ("normal_f64", |rng| norm_cdf(rng.normal_f64())),
    // Scaling only 64 bits would make one in three of these twice as likely.
    ("below, low digits", |rng| (rng.below(3 << 62) % 3072) as f64 / 3072.0),
    ("below, high digits", |rng| rng.below(3 << 62) as f64 / (3_u64 << 62) as f64),
];

fn distributions_fit() -> Outcome {
    for (name, draw) in KINDS {
        let mut rng = Rng::new(11, 0);
        let (mut counts, mut values) =
            ([0; 3072], Vec::from_iter((0..SAMPLES).map(|_| draw(&mut rng))));
        values.iter().for_each(|value| counts[(value * 3072.0 + 1e-9) as usize] += 1);
        assert_even(counts, name);

        values.sort_by(f64::total_cmp);
        let gaps =
            values.iter().enumerate().map(|(i, value)| (value - i as f64 / SAMPLES as f64).abs());
        let kolmogorov = gaps.fold(0.0, f64::max) * (SAMPLES as f64).sqrt();
        assert!(kolmogorov < 2.7, "{name}: {kolmogorov}");
    }

    let len = 1 << 21;
    let z = Rng::new(12, 0).array(Target::Parallel, len, Normal::<f32>::standard())?.to_host()?;
    // Each moment with the variance of one sample of it.
    for (power, moment, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)]
    {
        let found = z.iter().map(|&z| f64::from(z).powi(power)).sum::<f64>() / len as f64;
        assert!((found - moment).abs() < 5.0 * (variance / len as f64).sqrt(), "{power}: {found}");
    }
    let (far, expected) =
        (z.iter().filter(|z| z.abs() > 4.0).count(), 2.0 * norm_cdf(-4.0) * len as f64);
    assert!((far as f64 - expected).abs() < 5.0 * expected.sqrt(), "{far} beyond 4");
    Ok(())
}

fn draws_are_independent() -> Outcome {
    fn check(what: &str, mut pair: impl FnMut(u64) -> (f64, f64)) {
        let mut counts = Array2::<usize>::zeros((32, 32));
        for (x, y) in (0..1 << 15).map(&mut pair) {
            counts[[(x * 32.0) as usize, (y * 32.0) as usize]] += 1;
        }
        assert_even(counts, what);
    }
    for (name, draw) in KINDS {
        check(name, |it| (draw(&mut Rng::new(1, 2 * it)), draw(&mut Rng::new(1, 2 * it + 1))));
        check(name, |it| (draw(&mut Rng::new(2 * it, 1)), draw(&mut Rng::new(2 * it + 1, 1))));
        for (next, other) in KINDS {
            let mut rng = Rng::new(2, 0);
            check(&format!("{name}, then {next}"), |_| (draw(&mut rng), other(&mut rng)));
        }
    }
    Ok(())
}

fn draws_compile(nvrtc: &Nvrtc) -> Outcome {
    let walk = Instance::of::<walk, (u64, u64), (f64, u64)>();
    compile_all(nvrtc, walk.kernels()?.take(1).chain(fill_kernels()?).collect())
}

fn curand_needs_a_gpu() -> Outcome {
    let error = Curand::new(Target::Cpu, CurandAlgorithm::Mrg32k3a, 1).unwrap_err();
    assert_mentions(error, &["cannot run on cpu", "Rng"]);
    Ok(())
}

/// The values are from `curandCreateGeneratorHost` of cuRAND 10.4.
fn curand_matches_its_host_generators() -> Outcome {
    let new = |algorithm| Curand::new(Target::Gpu, algorithm, 1234);
    for (algorithm, expected) in [
        (CurandAlgorithm::Xorwow, [624_778_773, 3_522_650_202, 2_363_946_744]),
        (CurandAlgorithm::Mrg32k3a, [3_379_073_520, 653_317_650, 4_012_281_984]),
        (CurandAlgorithm::Mtgp32, [2_501_053_709, 1_991_185_121, 2_644_103_708]),
        (CurandAlgorithm::Mt19937, [822_569_775, 292_421_642, 643_530_888]),
        (CurandAlgorithm::Philox, [546_353_992, 3_665_621_163, 1_140_953_199]),
    ] {
        let mut found = [0; 3];
        new(algorithm)?.fill_bits(&mut found)?;
        assert_eq!(found, expected, "{algorithm:?}");
    }

    let mut matrix = DeviceArray2::<f64>::zeros(Target::Gpu, (2, 2))?;
    new(CurandAlgorithm::Mrg32k3a)?.fill_uniform(matrix.view_mut().reversed_axes())?;
    let expected =
        array![[0.7867518627157294, 0.15211236914421553], [0.9341821969123743, 0.9865668449067676]];
    assert_eq!(matrix.t().to_host()?, expected);

    let mut odd = DeviceArray1::<f32>::zeros(Target::Gpu, 4)?;
    let normal = Normal { mean: 1.0, std_dev: 2.0 };
    new(CurandAlgorithm::Mrg32k3a)?.fill_normal(odd.slice_mut(s![..3]), normal)?;
    assert!((&odd - &[0.278_692_42, -0.182_562_59, -2.437_073, 0.0]).abs().max()? < 1e-5);
    assert_mentions(new(CurandAlgorithm::Mt19937)?.set_offset(1).unwrap_err(), &["cuRAND"]);
    Ok(())
}

fn curand_continues_across_streams() -> Outcome {
    let (stream, len) = (Stream::new(Target::Gpu)?, 1 << 20);
    let new = || Curand::new(Target::Gpu, CurandAlgorithm::Mrg32k3a, 9);
    let mut whole = Array1::<f32>::zeros(2 * len);
    new()?.fill_uniform(&mut whole)?;

    let (mut first, mut second) =
        (DeviceArray1::<f32>::zeros(Target::Gpu, len)?, stream.zeros(len)?);
    let mut generator = new()?;
    generator.fill_uniform(&mut first)?;
    let mut generator = generator.stream(&stream);
    generator.fill_uniform::<f32>(&mut second)?;
    assert!(
        first.to_host()? == whole.slice(s![..len]) && second.to_host()? == whole.slice(s![len..])
    );
    generator.set_offset(5)?;
    generator.fill_uniform(first.slice_mut(s![..0]))?;
    generator.fill_uniform(&mut first)?;
    assert!(first.to_host()? == whole.slice(s![5..len + 5]));
    Ok(())
}
