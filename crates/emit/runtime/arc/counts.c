/* Gives every root class a reference count. */

/* The count during `dealloc`, which no retain there brings back to zero. */
#define DYING (-(1L << 62))

static void *retain_object(struct object *self) {
  __atomic_fetch_add(&self->count, 2, __ATOMIC_RELAXED);
  return self;
}

static void release_object(struct object *self) {
  long old = __atomic_fetch_sub(&self->count, 2, __ATOMIC_ACQ_REL);
  if (old != 0 && old != 1) return;
  __atomic_store_n(&self->count, DYING, __ATOMIC_RELAXED);
  if (old) clear_weak_references(self);
  send_selector(self, loopwright_objc_selectors[DEALLOC]);
}

static void *allow_weak(struct object *self) {
  return __atomic_fetch_or(&self->count, 1, __ATOMIC_RELAXED) >= 0 ? self : NULL;
}

static void *retain_weak(struct object *self) {
  long count = __atomic_load_n(&self->count, __ATOMIC_RELAXED);
  while (count >= 0)
    if (__atomic_compare_exchange_n(&self->count, &count, count + 2, 1, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) return self;
  return NULL;
}

/* What `object_dispose` means in a file that Loopwright compiles. libobjc's own would leave the instance variables. */
void *loopwright_objc_dispose(void *object) {
  if (object) send_selector(object, loopwright_objc_selectors[DESTRUCT]);
  return object_dispose(object);
}

/* What a root class gets unless it defines it. A class itself lives for ever. */
const struct loopwright_objc_method loopwright_objc_root_methods[] = {
    {"retain", "@16@0:8", retain_object, 0},
    {"release", "v16@0:8", release_object, 0},
    {"autorelease", "@16@0:8", objc_autorelease, 0},
    {"dealloc", "v16@0:8", loopwright_objc_dispose, 0},
    {".cxx_destruct", "v16@0:8", itself, 0},
    {"retain", "@16@0:8", itself, 1},
    {"release", "v16@0:8", itself, 1},
    {"autorelease", "@16@0:8", itself, 1},
    {".allowWeak", "@16@0:8", itself, 1},
    {".retainWeak", "@16@0:8", itself, 1},
    {0},
};

/* These serve only a root class that leaves the counting to us. */
const struct loopwright_objc_method loopwright_objc_weak_methods[] = {
    {".allowWeak", "@16@0:8", allow_weak, 0},
    {".retainWeak", "@16@0:8", retain_weak, 0},
    {0},
};
