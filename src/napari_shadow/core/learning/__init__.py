"""Kernels, the least-squares SVM, calibration and the kernel search."""
