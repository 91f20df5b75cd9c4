"""Forests over tables of numbers, behind scikit-learn's interface."""
