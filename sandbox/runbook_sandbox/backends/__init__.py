"""Each backend is a process whose standard streams lead to the guest."""
