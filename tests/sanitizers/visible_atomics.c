// Apache passes a pool on to its next thread through this function of APR's. The thread sanitizer
// cannot see into APR, and would take each reuse of the pool's memory for a race.
void* apr_atomic_casptr(void* volatile* place, void* wanted, const void* expected) {
  return __sync_val_compare_and_swap(place, (void*)expected, wanted);
}
