"""The compiled parts of growing, pruning and applying a tree. They check nothing."""
