//! Runs a state's predictors over stored rows, as the filter would have with the parameters that they have now.

use crate::regime::adaptive::model::{Column, Forecast, Lags, Predictor};
use crate::regime::ring::RowSlice;

/// Each column's innovations, end to end. A column's partner comes before it, so its innovations are there in time.
#[derive(Debug, Default)]
pub struct Replay(Vec<f64>);

impl Replay {
    /// Shows `visit` the row, forecast and value of each of a column's values that has a past, and returns the last
    /// lags. The column's partner must have been run with the same state and rows.
    #[inline(always)]
    pub fn run(
        &mut self,
        predictor: &Predictor,
        (index, column): (usize, &Column),
        rows: RowSlice,
        mut visit: impl FnMut(usize, &Forecast, f64),
    ) -> Lags {
        let length = rows.len();
        self.0.resize(rows.values.len().max(self.0.len()), 0.0);
        let (earlier, own) = self.0.split_at_mut(index * length);
        let own = &mut own[..length];
        if !column.is_scored() {
            own.fill(0.0);
            return predictor.lags;
        }
        let partner = column.partner.map_or(&[][..], |partner| &earlier[partner * length..][..length]);
        let (predictor, floor) = (*predictor, column.floor());
        let mut lags = predictor.first_lags(rows.column(index).next(), floor);
        for (time, (row, innovation)) in rows.iter().zip(own).enumerate() {
            let forecast = predictor.point_forecast(&lags, partner.get(time).copied().unwrap_or(0.0), floor);
            if time > 0 && !row[index].is_nan() {
                visit(time, &forecast, row[index]);
            }
            lags = predictor.next_lags(&lags, &forecast, row[index], floor);
            *innovation = lags.innovation;
        }
        lags
    }
}
