//! Runs a state's predictors over stored rows, as the filter would have with the parameters that they have now.

use crate::regime::adaptive::model::{Column, Forecast, Lags, Predictor};
use crate::regime::ring::RowSlice;

/// Each column's innovations, end to end.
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
        let (predictor, floor) = (*predictor, column.floor());
        let mut lags = predictor.first_lags(rows.column(index).next(), floor);
        for (time, row) in rows.iter().enumerate() {
            let partner = column.partner.map_or(0.0, |partner| self.0[partner * length + time]);
            let forecast = predictor.point_forecast(&lags, partner, floor);
            if time > 0 && !row[index].is_nan() {
                visit(time, &forecast, row[index]);
            }
            lags = predictor.next_lags(&lags, &forecast, row[index], floor);
            self.0[index * length + time] = lags.innovation;
        }
        lags
    }
}
