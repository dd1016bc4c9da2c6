//! A logarithmic axis that also has a place for 0, since no contraction adds no edge.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Area, Backend, Chart, Drawn, GREY, font, tick};

/// Its positions are logarithms to the base 10.
#[derive(Clone, Copy)]
pub(super) struct LogAxis {
    low: f64,
    high: f64,
    has_zero: bool,
}

impl LogAxis {
    /// `None` if a value is negative, or if they are too close for such an axis to have two ticks or to help.
    pub fn over(values: impl Iterator<Item = f64> + Clone, is_ratio_scale: bool) -> Option<Self> {
        let logs = || values.clone().filter(|value| *value > 0.0 && value.is_finite()).map(f64::log10);
        let (low, high) = (logs().reduce(f64::min)?, logs().reduce(f64::max)?);
        let least_ratio: f64 = if is_ratio_scale { 2.0 } else { 20.0 };
        let fits = high - low >= least_ratio.log10() && values.clone().all(|value| value >= 0.0);
        fits.then(|| Self { low, high, has_zero: values.clone().any(|value| value == 0.0) })
    }

    pub fn position(self, value: f64) -> f64 {
        if value > 0.0 { value.log10() } else { self.low - 0.2 * (self.high - self.low) }
    }

    /// Each tick's value, and whether it has a label.
    fn ticks(self) -> Vec<(f64, bool)> {
        let (span, mut ticks) = (self.high - self.low, Vec::new());
        for power in self.low.floor() as i32..=self.high.ceil() as i32 {
            let is_labelled = |digit: i32| match span {
                ..0.8 => true,
                ..2.0 => [1, 2, 5].contains(&digit),
                _ => digit == 1 && power % (span / 6.0).ceil() as i32 == 0,
            };
            ticks.extend((1..10).map(|digit| (f64::from(digit) * 10_f64.powi(power), is_labelled(digit))));
        }
        ticks.retain(|(value, _)| (self.low - 0.05 * span..=self.high + 0.05 * span).contains(&value.log10()));
        ticks.extend(self.has_zero.then_some((0.0, true)));
        ticks
    }

    pub fn draw_ticks<B: Backend>(self, area: &Area<B>, chart: &Chart<'_, B>) -> Drawn {
        let pixel = |position: f64| {
            let ((x, y), (left, top)) =
                (chart.backend_coord(&(position, chart.y_range().start)), area.get_base_pixel());
            (x - left, y - top + 1)
        };
        for (value, is_labelled) in self.ticks() {
            let (x, y) = pixel(self.position(value));
            area.draw(&PathElement::new([(x, y), (x, y + if is_labelled { 5 } else { 3 })], GREY))?;
            if is_labelled {
                area.draw_text(&tick(&value), &font(14).pos(Pos::new(HPos::Center, VPos::Top)), (x, y + 9))?;
            }
        }
        if self.has_zero {
            let (x, y) = pixel(self.low - 0.11 * (self.high - self.low));
            for shift in [-2, 2] {
                area.draw(&PathElement::new([(x + shift - 2, y + 4), (x + shift + 2, y - 4)], GREY))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_name_values_and_zero_stands_apart() {
        let axis = LogAxis::over([0.0, 8.0, 12_000.0].into_iter(), true).unwrap();
        let labelled: Vec<f64> = axis.ticks().into_iter().filter(|tick| tick.1).map(|tick| tick.0).collect();
        assert_eq!(labelled, [10.0, 100.0, 1000.0, 10_000.0, 0.0]);
        assert!(axis.position(0.0) < axis.position(5.0));
        assert!(LogAxis::over([-1.0, 1.0, 100.0].into_iter(), true).is_none());
    }
}
