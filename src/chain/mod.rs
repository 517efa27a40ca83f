//! Forward, backward and Viterbi over a chain of hidden states.
