use std::time::{Duration, Instant};

mod solver {
    use super::*;
    pub struct Grid<T>(pub T);
    impl<T: Copy + Into<f64>> Grid<T> {
        #[inline(never)]
        pub fn relax(&self) {
            let start = Instant::now();
            let value: f64 = self.0.into();
            while start.elapsed() < Duration::from_millis(500) {
                for _ in 0..200000 {
                    unsafe { std::ptr::read_volatile(&value) };
                }
            }
        }
    }
}

fn main() {
    solver::Grid(1.0f32).relax();
}
