"""Each `measure(times, folder)` prints rows for a job at so many times its usual size."""
