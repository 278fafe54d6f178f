//! The functions whose CUDA C is stored beside this file.

use gpu_runtime::prelude::*;

#[vectorize]
pub fn smoothstep(low: f32, high: f32, x: f32) -> f32 {
    let along = ((x - low) / (high - low)).clamp(0.0, 1.0);
    along * along * (3.0 - 2.0 * along)
}

#[vectorize]
pub fn escape_time(re: f32, im: f32, limit: u32) -> u32 {
    let point = Complex::new(re, im);
    let mut z = Complex::new(0.0, 0.0);
    for step in 0..limit {
        z = z * z + point;
        if z.norm_sqr() >= 4.0 {
            return step;
        }
    }
    limit
}

const WEIGHTS: [f64; 3] = [0.5, 0.25, 0.25];

#[vectorize]
pub fn grade(absences: u8, marks: [f64; 3]) -> (f64, bool) {
    let mean: f64 = marks.iter().zip(WEIGHTS).map(|(mark, weight)| mark * weight).sum();
    let bonus = match absences {
        0 => 2.0,
        1..=3 if marks[0] > 50.0 => 1.0,
        _ => 0.0,
    };
    (mean + bonus, mean >= 40.0)
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Ball {
    height: f32,
    speed: f32,
}

#[device]
impl Ball {
    fn advance(&mut self, seconds: f32) {
        self.speed -= 9.81 * seconds;
        self.height += self.speed * seconds;
    }
}

#[vectorize]
pub fn bounce(mut ball: Ball, seconds: f32) -> Ball {
    assert!(seconds > 0.0, "time runs forwards, not by {seconds}");
    ball.advance(seconds);
    if ball.height < 0.0 { Ball { height: -ball.height, speed: -ball.speed } } else { ball }
}
