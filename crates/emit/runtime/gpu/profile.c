/* Tells the user where the time on the device went. */

__attribute__((destructor)) static void report_times(void) {
  if (lw_devices->has_reported || !lw_is_switched_on("LOOPWRIGHT_PROFILE")) return;
  lw_devices->has_reported = 1;
  const struct device_account *all = &lw_devices->account;
  const struct session *session =
      &lw_devices->sessions[lw_devices->sessions[LW_CUDA].state == OPEN ? LW_CUDA : LW_OPENCL];
  fprintf(stderr, "device: %s\ndevice set-up: %.6f s\n", session->state == OPEN ? session->name : "none",
          (double)all->setup / 1e9);
  fprintf(stderr, "kernels: %.6f s, %lld launches\n", (double)all->in_kernels / 1e9, (long long)all->launches);
  fprintf(stderr, "transfers: %.6f s, %lld to the device (%lld bytes), %lld back (%lld bytes)\n",
          (double)all->in_copies / 1e9, (long long)all->copies[1], (long long)all->bytes[1], (long long)all->copies[0],
          (long long)all->bytes[0]);
}
