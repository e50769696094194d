/* Starts a kernel on the device, or else on the host, and brings its memrefs to wherever that is. */

/* So that a long loop of launches does not fill the driver's queue. */
enum { MOST_PENDING = 1024 };

/* More than any type's alignment. */
enum { LOAN_ALIGNMENT = 16 };

/* A copy on the device of the host memory that some arguments show. They may overlap. */
struct loan {
  struct span span;
  struct device_buffer buffer;
  /* The bytes of the buffer in front of the span, which keep its elements aligned. */
  size_t lead;
  char *before;
};

static int is_lent(const lw_argument *argument) {
  return argument->kind != LW_SCALAR && !lw_find_buffer(argument->view.allocated);
}

static int by_start(const void *first, const void *second) {
  uintptr_t a = (uintptr_t)((const struct loan *)first)->span.start,
            b = (uintptr_t)((const struct loan *)second)->span.start;
  return (a > b) - (a < b);
}

/* Returns how many there are. */
static int plan_loans(int count, const lw_argument *arguments, struct loan *loans) {
  int spans = 0, merged = 0;
  for (int i = 0; i < count; i++)
    if (is_lent(&arguments[i])) loans[spans++] = (struct loan){.span = span_of(&arguments[i].view)};
  qsort(loans, spans, sizeof *loans, by_start);
  for (int i = 0; i < spans; i++) {
    struct span next = loans[i].span, *last = &loans[merged ? merged - 1 : 0].span;
    size_t distance = (uintptr_t)next.start - (uintptr_t)last->start;
    if (!merged || distance > last->bytes)
      loans[merged++].span = next;
    else if (distance + next.bytes > last->bytes)
      last->bytes = distance + next.bytes;
  }
  return merged;
}

static int lend(enum lw_api api, struct loan *loan) {
  loan->lead = (uintptr_t)loan->span.start % LOAN_ALIGNMENT;
  loan->buffer = (struct device_buffer){.api = api, .bytes = loan->lead + loan->span.bytes + 1};
  loan->before = malloc(2 * loan->span.bytes + 1);
  if (!loan->before) return lw_problem("the host has no room for a copy of %zu bytes", loan->span.bytes);
  if (!DRIVE(api, allocate, loan->buffer.bytes, &loan->buffer.handle)) return free(loan->before), 0;
  if (!loan->span.bytes) return 1;
  memcpy(loan->before, loan->span.start, loan->span.bytes);
  lw_move_bytes(&loan->buffer, loan->lead, loan->before, loan->span.bytes, 1);
  return 1;
}

/* Only changes are written, since the memory may be a constant, or in part another thread's. */
static void take_back(struct loan *loan, int has_run) {
  char *now = loan->before + loan->span.bytes;
  if (has_run && loan->span.bytes) {
    lw_move_bytes(&loan->buffer, loan->lead, now, loan->span.bytes, 0);
    for (size_t i = 0; i < loan->span.bytes; i++)
      if (now[i] != loan->before[i]) loan->span.start[i] = now[i];
  }
  lw_insist(DRIVE(loan->buffer.api, release, loan->buffer.handle, loan->buffer.bytes), "");
  free(loan->before);
}

/* Gives the buffer that holds a view, and the bytes from its start to the view's `aligned`. */
static struct device_buffer *locate(const lw_view *view, struct loan *loans, int lent, int64_t *offset) {
  struct device_buffer *buffer = lw_find_buffer(view->allocated);
  if (buffer) return *offset = (char *)view->aligned - buffer->host, buffer;
  for (struct loan *loan = loans; loan < loans + lent; loan++) {
    if ((uintptr_t)span_of(view).start - (uintptr_t)loan->span.start > loan->span.bytes) continue;
    *offset = (int64_t)((uintptr_t)view->aligned - (uintptr_t)loan->span.start + loan->lead);
    return &loan->buffer;
  }
  __builtin_unreachable();
}

static void start(lw_program *program, int number, lw_grid grid, int count, const lw_argument *arguments,
                  struct loan *loans, int lent, const char *place) {
  struct parameter parameters[2 * count + 1], *next = parameters;
  int64_t offsets[count + 1];
  for (int i = 0; i < count; i++) {
    const lw_view *view = &arguments[i].view;
    if (arguments[i].kind == LW_SCALAR) {
      *next++ = (struct parameter){view->aligned, view->element};
      continue;
    }
    *next++ = (struct parameter){&locate(view, loans, lent, &offsets[i])->handle, sizeof(void *)};
    if (arguments[i].kind == LW_MEMREF) *next++ = (struct parameter){&offsets[i], sizeof *offsets};
  }
  struct session *session = &lw_devices->sessions[program->api];
  if (session->pending == MOST_PENDING) lw_wait_for_device(program->api);
  if (!session->pending++) session->pending_since = lw_nanoseconds();
  lw_devices->account.launches++;
  lw_insist(DRIVE(program->api, launch, program->kernels[number].handle, grid, (int)(next - parameters), parameters),
            place);
}

/* Returns whether there was room. A kernel that may print has ended by then, so that output keeps its order. */
static int run_on_device(lw_program *program, int number, lw_grid grid, int count, const lw_argument *arguments,
                         int may_print, const char *place) {
  struct loan loans[count + 1];
  int wanted = plan_loans(count, arguments, loans), lent = 0;
  if (wanted) lw_wait_for_device(program->api);
  int64_t *copying = &lw_devices->account.in_copies, began = lw_nanoseconds();
  while (lent < wanted && lend(program->api, &loans[lent])) lent++;
  *copying += wanted ? lw_nanoseconds() - began : 0;
  if (may_print) fflush(stdout);
  if (lent == wanted)
    start(program, number, grid, count, arguments, loans, lent, place);
  else
    lw_decline();
  if (wanted || may_print) lw_wait_for_device(program->api);
  began = lw_nanoseconds();
  for (int i = 0; i < lent; i++) take_back(&loans[i], lent == wanted);
  *copying += wanted ? lw_nanoseconds() - began : 0;
  return lent == wanted;
}

static void move_buffers(int count, const lw_argument *arguments, int is_to_device) {
  for (int i = 0; i < count; i++) {
    struct device_buffer *buffer = arguments[i].kind == LW_SCALAR ? NULL : lw_find_buffer(arguments[i].view.allocated);
    if (buffer) lw_move_bytes(buffer, 0, buffer->host, buffer->bytes, is_to_device);
  }
}

/* Returns whether it has any thread. */
static int check_grid(lw_grid grid, const char *place) {
  int has_threads = 1;
  for (int i = 0; i < 6; i++) {
    if (grid[i] < 0) lw_fail(place, "a launch has a negative size");
    has_threads &= grid[i] > 0;
  }
  if (grid[3] > MOST_THREADS || grid[4] > MOST_THREADS || grid[5] > MOST_THREADS ||
      grid[3] * grid[4] * grid[5] > MOST_THREADS)
    lw_fail(place, "a group can have at most 1024 threads");
  return has_threads;
}

static int fits_device(const lw_program *program, int number, lw_grid grid) {
  return DRIVE(program->api, takes, program->kernels[number].handle, grid) ||
         (lw_problem("the device %s cannot run a launch of these sizes", lw_devices->sessions[program->api].name),
          lw_decline());
}

LW_DEFINE void lw_launch_kernel(lw_program *program, int number, lw_grid grid, int count, const lw_argument *arguments,
                                const lw_host_kernel *on_host, const char *place) {
  if (!check_grid(grid, place)) return;
  struct caller caller;
  lw_enter_devices(&caller);
  /* The optimiser keeps its own kernels within every device's limits, and they print nothing. */
  int is_by_hand = on_host != NULL;
  if (!lw_build_program(program) || (is_by_hand && !fits_device(program, number, grid)) ||
      !run_on_device(program, number, grid, count, arguments, is_by_hand, place)) {
    lw_insist(on_host || lw_problem("this kernel was compiled for a device alone"), place);
    move_buffers(count, arguments, 0);
    lw_leave_devices(&caller);
    lw_run_on_host(on_host, grid, place);
    lw_enter_devices(&caller);
    move_buffers(count, arguments, 1);
  }
  lw_leave_devices(&caller);
}
