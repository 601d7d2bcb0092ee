"""Grade submissions, and store and publish the results. Workers import this: keep it empty."""
