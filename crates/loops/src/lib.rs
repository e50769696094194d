//! Loopwright's polyhedral loop optimiser.
