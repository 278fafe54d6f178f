//! Control flow, patterns and the order of evaluation.

#![allow(clippy::all, unused_assignments, unreachable_code, reason = "odd on purpose")]

use gpu_runtime::prelude::*;

use crate::compare::subjects;

const LIMIT: i32 = 7;
const PAIR: (i32, bool) = (1, true);

#[device]
fn bump(counter: &mut i32) -> i32 {
    *counter += 1;
    *counter
}

#[device]
fn halve(x: u8) -> Option<u8> {
    let half = (x % 2 == 0).then_some(x / 2)?;
    Some(half.checked_sub(1)? + 1)
}

subjects! {
    fn std_functions_keep_their_turbofish(n: u8) -> [f64; 5] {
        let tenths = std::array::from_fn::<f32, 3, _>(|_| 0.1);
        let (mut a, mut b, mut c) = (200, 1, 100);
        std::mem::swap::<u8>(&mut a, &mut b);
        let old = std::mem::replace::<i8>(&mut c, 1);
        let (least, most) = (std::cmp::min::<u8>(3, 4), std::cmp::max::<u16>(3, 4));
        [tenths[usize::from(n % 3)] as f64, (b << 1) as f64, (old << 1) as f64, !least as f64, !most as f64]
    }

    fn branches(x: i32, flag: bool) -> i32 {
        let sign = if x < 0 { -1 } else if x == 0 { 0 } else if 100 / x > 9 { 1 } else { 2 };
        if flag && { let y = x / 2; y > 1 } || !flag && (return sign) {
            return 10 + if flag { x % 5 } else { return 3 };
        }
        sign * 2
    }

    fn loops(n: u8) -> [u32; 4] {
        let (mut i, mut odd) = (0, 0);
        while i < n {
            i += 1;
            if i % 2 == 0 { continue; }
            odd += u32::from(i);
        }
        let mut k = 1;
        let power = loop {
            if k > u32::from(n) { break k; }
            k *= 2;
        };
        let mut pairs = 0;
        let found = 'search: {
            'rows: for a in 0..=n {
                let square = u32::from(a).pow(2);
                for b in a..n {
                    if b > a.saturating_add(2) { continue 'rows; }
                    let sum = square + u32::from(b);
                    if sum == 112 { break 'search sum; }
                    if sum > 5000 { break 'rows; }
                    pairs += 1;
                }
            }
            0
        };
        [odd, power, pairs, found]
    }

    fn loop_as_result(x: i8) -> i8 {
        let mut x = x;
        loop {
            while let Some(less) = x.checked_sub(50) {
                if less < -100 { return less; }
                x = less;
            }
            break x;
        }
    }

    fn matches_numbers(x: i32, y: f32) -> i32 {
        let a = match x {
            i32::MIN => 0,
            ..-2 => 1,
            -2 | -1 | 100 => 2,
            n @ 0..LIMIT if n % 2 == 0 => 10 + n,
            LIMIT => 4,
            0..=31 => 5,
            32.. => 6,
        };
        let b = match y {
            0.0 => 0,
            0.1 => 1,
            -2.5..0.0 => 2,
            1.0..=f32::MAX => 3,
            _ => 4,
        };
        a * 10 + b + 1000 * matches!(x, 1 | 3..=10 if y > 0.0) as i32
    }

    fn matches_wide(x: u64, byte: u8) -> u8 {
        match (x, byte) {
            (18_446_744_073_709_551_615, _) => 1,
            (0x8000_0000_0000_0000.., b'd') => 2,
            (0..=9, 128..) => 3,
            _ => 4,
        }
    }

    fn alternatives_bind(a: i8, b: i8) -> (i8, i32) {
        let mut guards = 0;
        let chosen = match (a, b) {
            (x, _) | (_, x) if bump(&mut guards) > 0 && x > 3 => x,
            (1, _) | (_, 1) if bump(&mut guards) < 0 => 0,
            (0, x) | (x, 0) => x,
            _ => -1,
        };
        let ((0, kept) | (kept, _)) = (a, b);
        (chosen ^ kept, guards)
    }

    fn matches_through_references(x: i32, flag: bool) -> i32 {
        let mut pair = (x % 100, Some([x % 7, 2, 3]));
        if let (count, Some([first, .., last])) = &mut pair {
            *count += 1;
            *last += *first;
        }
        let (ref count, ref mut items) = pair;
        let &copy = count;
        let sum = match &&*items {
            Some(all @ [0, ..]) => all.len() as i32,
            Some([a, b, c]) => a + b + c,
            None => -1,
        };
        let tail = match &[x, 1, 2][..flag as usize * 2] {
            [] => 0,
            [only] => *only,
            &[_, second, ..] => second,
        };
        copy + sum + tail + if let PAIR = (x, flag) { 1000 } else { 0 }
    }

    fn conditional_lets(x: u8, y: u8) -> u8 {
        let Some(half) = halve(x) else { return 255 };
        if let Some(quarter) = halve(half) && quarter > 1 && let 0..=9 = y {
            quarter + y
        } else if let None = halve(y) {
            half
        } else {
            0
        }
    }

    fn options(x: u8, y: u8) -> [u8; 10] {
        let (a, b) = (halve(x), halve(y));
        [
            a.unwrap_or(9),
            a.map(|v| v / 2).unwrap_or_else(|| y),
            a.and_then(halve).map_or(1, |v| v + 1),
            a.or(b).filter(|v| *v > 2).unwrap_or_default(),
            a.or_else(|| (y > 3).then(|| y - 3)).is_some_and(|v| v < 50) as u8,
            (a == b) as u8 + 2 * (a < b) as u8 + 4 * (a != None) as u8,
            a.is_none_or(|v| v > 1) as u8,
            if a.is_some() { a.unwrap() } else { 0 },
            [x, y].get(x as usize).copied().unwrap_or(7),
            if y == 3 { b.expect("an \"even\" {number}") } else { b.is_none() as u8 },
        ]
    }

    fn shadows_and_defers(x: i16) -> f32 {
        let (sign, never);
        let size;
        if x < 0 { (sign, size) = (-1.0, x.unsigned_abs()); } else { sign = 1.0; size = x as u16; }
        never = ();
        let () = never;
        let x = f32::from(size);
        let x = { let x = x + 1.0; x * x };
        x * sign
    }

    fn destructures(a: i8, b: i8) -> [i8; 6] {
        let (mut a, mut b, mut all) = (a, b, [0; 6]);
        (a, b) = (b, a);
        [all[0], .., all[1]] = [a, 5, b];
        ((all[2], _), ..) = ((a.wrapping_add(b), 1), 2, 3);
        let mut i = 3;
        (i, all[i]) = (4, 9);
        Complex { re: _, im: _ } = Complex::new(1.0, 2.0);
        std::mem::swap(&mut a, &mut all[i]);
        all[5] = std::mem::replace(&mut a, 0) + a;
        all
    }

    fn order_of_operands(x: i8) -> [i32; 12] {
        let mut n = i32::from(x);
        let mut cells = [0; 4];
        cells[(bump(&mut n) & 3) as usize] = bump(&mut n);
        cells[(bump(&mut n) & 3) as usize] -= bump(&mut n);
        let pair = (n, bump(&mut n), n);
        let z = Complex { im: bump(&mut n) as f32, re: bump(&mut n) as f32 };
        n -= bump(&mut n) * 2;
        [
            cells[0], cells[1], cells[2], cells[3], pair.0 * 100 + pair.2, (z.re - z.im) as i32,
            n - bump(&mut n), bump(&mut n) - n, n.max(bump(&mut n) - 2), (n < bump(&mut n)) as i32,
            (n..bump(&mut n)).count() as i32, [n, bump(&mut n)][0],
        ]
    }

    fn order_of_faults(i: u8, j: u8) -> (i32, Complex<f32>) {
        let (i, j) = (usize::from(i), usize::from(j));
        let (mut numbers, mut points) = ([1; 8], [Complex::new(1.0, 2.0); 3]);
        numbers[i] += numbers[j];
        points[i] += points[j].conj();
        (numbers[0], points[0])
    }

    fn references(x: i8, flag: bool) -> i32 {
        let (mut a, mut b) = (i32::from(x), 1);
        let chosen = if flag { &mut a } else { &mut b };
        *chosen += 10;
        let again = &mut *chosen;
        bump(again);
        let twice = &&a;
        let temporary = if flag { &(a + 1) } else { &[2, b][1] };
        let rows: [&[i32]; 2] = [&[1, 2, 3], &[a, b]];
        **twice + twice.abs() + *temporary + rows[1][1] + rows[0].len() as i32
    }

    fn local_items(x: i8) -> i32 {
        use std::primitive::i32 as Wide;
        const SCALE: Wide = 3;
        static SQUARES: [Wide; 3] = [0, 1, 4];
        type Row = [Wide; SCALE as usize];
        fn weigh(row: Row) -> Wide { row[0] * SCALE + row[2] }
        let weigh_twice = |x| weigh([x, 0, SQUARES[2]]) * 2;
        let inner = {
            const SCALE: Wide = 100;
            fn weigh_twice(x: Wide) -> Wide { x * SCALE }
            weigh_twice(SCALE)
        };
        weigh_twice(x.into()) + inner + const { SCALE * 2 }
    }

    fn literal_types(x: u8) -> [i64; 7] {
        let mut late = 200;
        late += x / 8;
        let shifted = 1 << (x % 32);
        [
            late as i64, shifted as i64, -128_i8 as i64, { 3_000_000_000 } as i64, !(0) as u8 as i64,
            (!0 as u64 >> 1) as i64, (16_777_217.0 as f32 as f64 + 0.1 as f32 as f64 * 1e9) as i64,
        ]
    }

    fn awkward_names(größe: i8, r#loop: i8) -> i32 {
        let [int, class, this, cx, rs, user, t, end, item] = [1, 2, 3, 4, 5, 6, 7, 8, 9];
        #[allow(non_snake_case)]
        let (NULL, __global_, warpSize, assert, f32, new_, new) = (10, 11, 12, 13, 14, 15, 16);
        let mut value = int + class + this + cx + rs + user + t + end + item;
        for i32 in [NULL, __global_, warpSize, assert, f32, new_, new] { value = value * 2 + i32; }
        value + größe as i32 - r#loop as i32
    }
}
