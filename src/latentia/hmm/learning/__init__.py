"""Learning parameters: by counting, by Baum-Welch or by Viterbi training."""
