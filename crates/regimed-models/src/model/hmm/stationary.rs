//! Where a chain spends its time in the long run.

use super::Hmm;

/// A chance of restarting at each step. It is too small to show, and gives every chain exactly one answer.
const RESTART: f64 = 1e-30;

impl Hmm {
    /// The long-run share of rows in each state. Where that depends on the start, it is the mean over starts.
    ///
    /// This is Grassmann, Taksar and Heyman's elimination, which never subtracts and so stays exact on sticky chains.
    pub fn stationary(&self) -> Vec<f64> {
        // Node 0 is the restart, and node `h + 1` is history `h`.
        let (states, histories) = (self.states(), self.histories());
        let mut flows = vec![vec![0.0; histories + 1]; histories + 1];
        self.start.iter().enumerate().for_each(|(state, &p)| flows[0][1 + self.history_of(state)] = p);
        for (history, row) in flows[1..].iter_mut().enumerate() {
            row[0] = RESTART;
            row[1 + self.history_after(history, 0)..][..states].copy_from_slice(self.transitions(history));
        }
        for node in (1..=histories).rev() {
            let (earlier, rest) = flows.split_at_mut(node);
            let exits = &rest[0][..node];
            let leaving: f64 = exits.iter().sum();
            for row in earlier.iter_mut().filter(|row| row[node] > 0.0) {
                row[node] /= leaving;
                let visits = row[node];
                row.iter_mut().zip(exits).for_each(|(flow, exit)| *flow += visits * exit);
            }
        }
        let mut visits = vec![1.0];
        for node in 1..=histories {
            visits.push(visits.iter().zip(&flows).map(|(visits, row)| visits * row[node]).sum());
        }
        let total: f64 = visits[1..].iter().sum();
        (0..states).map(|state| visits[1 + state..].iter().step_by(states).sum::<f64>() / total).collect()
    }
}
