/// What a classifier says about one sequence.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict<'a> {
    /// The likeliest class, or none if the sequence fits even that one badly.
    pub label: Option<&'a str>,
    /// The likeliest class's share of the belief in all classes.
    pub probability: f64,
    /// Each class with the log-likelihood of the sequence under it.
    pub log_likelihoods: Vec<(&'a str, f64)>,
}
