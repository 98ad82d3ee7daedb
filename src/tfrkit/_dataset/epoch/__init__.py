"""One reader's part of an epoch: split, shuffled and mixed before anything is decoded."""
