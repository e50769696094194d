/* Buffers on a device, and copies to and from them.

   Each has a twin on the host, whose addresses the memrefs hold, so views work as on any memory. The twin is touched
   only to pack elements that are not contiguous, and to remember what a partial copy sent. */

LW_DEFINE struct device_buffer *lw_find_buffer(const void *allocated) {
  struct device_buffer *buffer = lw_devices->buffers;
  while (buffer && buffer->host != allocated) buffer = buffer->next;
  return buffer;
}

LW_DEFINE void *lw_try_device_alloc(enum lw_api api, int64_t bytes) {
  if (api == LW_NO_API) return lw_try_alloc(bytes, _Alignof(max_align_t));
  struct caller caller;
  lw_enter_devices(&caller);
  char *host = NULL;
  if (bytes >= 0 && lw_open_device(api)) {
    /* Neither interface has empty buffers. */
    size_t size = bytes ? bytes : 1;
    struct device_buffer *buffer = malloc(sizeof *buffer);
    void *handle;
    host = malloc(size);
    if (!buffer || !host) lw_problem("the host has no room for %zu bytes", size);
    if (buffer && host && DRIVE(api, allocate, size, &handle)) {
      *buffer = (struct device_buffer){lw_devices->buffers, api, handle, host, size};
      lw_devices->buffers = buffer;
    } else {
      free(buffer);
      free(host);
      host = NULL;
      lw_decline();
    }
  }
  lw_leave_devices(&caller);
  return host;
}

LW_DEFINE void *lw_device_alloc(enum lw_api api, int64_t bytes, const char *place) {
  void *memory = lw_try_device_alloc(api, bytes);
  return memory ? memory : lw_alloc(bytes, _Alignof(max_align_t), place);
}

LW_DEFINE void lw_device_free(void *allocated) {
  struct caller caller;
  lw_enter_devices(&caller);
  struct device_buffer **link = &lw_devices->buffers;
  while (*link && (*link)->host != allocated) link = &(*link)->next;
  struct device_buffer *buffer = *link;
  if (buffer) {
    *link = buffer->next;
    if (lw_devices->owner == getpid()) {
      lw_wait_for_device(buffer->api);
      lw_insist(DRIVE(buffer->api, release, buffer->handle, buffer->bytes), "");
    }
    free(buffer);
  }
  lw_free(allocated);
  lw_leave_devices(&caller);
}

LW_DEFINE void lw_move_bytes(const struct device_buffer *buffer, size_t offset, void *host, size_t bytes,
                             int is_to_device) {
  lw_insist(lw_devices->owner == getpid() || lw_problem("a forked process cannot reach its parent's device"), "");
  lw_wait_for_device(buffer->api);
  lw_insist(DRIVE(buffer->api, copy, buffer->handle, offset, host, bytes, is_to_device), "");
  lw_devices->account.copies[is_to_device]++;
  lw_devices->account.bytes[is_to_device] += (int64_t)bytes;
}

static int is_contiguous(const lw_view *view) {
  int64_t run = 1;
  for (int64_t dimension = view->rank; dimension-- > 0; run *= view->sizes[dimension])
    if (view->sizes[dimension] > 1 && view->strides[dimension] != run) return 0;
  return 1;
}

static void copy_on_host(const lw_view *target, const lw_view *source) {
  lw_copy(source->element, source->rank, source->sizes, first_element(source), source->strides, first_element(target),
          target->strides);
}

/* Copies the elements at `now` that differ from those at `before`. Both are laid out as `source` is. */
static void copy_changes(const lw_view *target, const lw_view *source, int64_t dimension, char *to, const char *now,
                         const char *before) {
  int64_t element = source->element;
  if (dimension == source->rank) {
    if (memcmp(now, before, element) != 0) memcpy(to, now, element);
    return;
  }
  for (int64_t i = 0; i < source->sizes[dimension]; i++) {
    int64_t read = i * source->strides[dimension] * element;
    copy_changes(target, source, dimension + 1, to + i * target->strides[dimension] * element, now + read,
                 before + read);
  }
}

static void upload(const struct device_buffer *buffer, const lw_view *target, const lw_view *source, int is_partial) {
  struct span span = span_of(target);
  size_t offset = span.start - buffer->host;
  char *bytes = span.start;
  if (is_contiguous(target) && is_contiguous(source) && !is_partial) {
    bytes = first_element(source);
  } else {
    /* What lies between the target's elements must come back unchanged. */
    if (!is_contiguous(target)) lw_move_bytes(buffer, offset, span.start, span.bytes, 0);
    copy_on_host(target, source);
  }
  lw_move_bytes(buffer, offset, bytes, span.bytes, 1);
}

static void download(const struct device_buffer *buffer, const lw_view *target, const lw_view *source, int is_partial) {
  struct span span = span_of(source);
  size_t offset = span.start - buffer->host;
  if (is_partial) {
    char *now = malloc(span.bytes);
    if (!now) lw_fail("loopwright", "out of memory for the results of a kernel");
    lw_move_bytes(buffer, offset, now, span.bytes, 0);
    copy_changes(target, source, 0, first_element(target), now + (first_element(source) - span.start),
                 first_element(source));
    free(now);
  } else if (is_contiguous(target) && is_contiguous(source)) {
    lw_move_bytes(buffer, offset, first_element(target), span.bytes, 0);
  } else {
    lw_move_bytes(buffer, offset, span.start, span.bytes, 0);
    copy_on_host(target, source);
  }
}

LW_DEFINE void lw_device_copy(const lw_view *target, const lw_view *source, int is_partial) {
  for (int64_t dimension = 0; dimension < target->rank; dimension++)
    if (target->sizes[dimension] != source->sizes[dimension])
      lw_fail("loopwright", "the two memrefs of a gpu.memcpy differ in size");
  if (!span_of(target).bytes) return;
  struct caller caller;
  lw_enter_devices(&caller);
  const struct device_buffer *to = lw_find_buffer(target->allocated), *from = lw_find_buffer(source->allocated);
  if (to || from) lw_wait_for_device((to ? to : from)->api);
  int64_t start = lw_nanoseconds();
  struct span read = span_of(source);
  if (to && from) lw_move_bytes(from, read.start - from->host, read.start, read.bytes, 0);
  if (to)
    upload(to, target, source, is_partial);
  else if (from)
    download(from, target, source, is_partial);
  else
    copy_on_host(target, source);
  if (to || from) lw_devices->account.in_copies += lw_nanoseconds() - start;
  lw_leave_devices(&caller);
}
