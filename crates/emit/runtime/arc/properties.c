/* Reads and writes atomic properties. */

/* It is recursive, since a class's own `retain` may read a property. */
static pthread_mutex_t property_lock;

__attribute__((constructor(101))) static void make_property_lock(void) {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&property_lock, &kind);
}

void *loopwright_objc_read_property(void **ivar) {
  pthread_mutex_lock(&property_lock);
  void *object = retain(*ivar);
  pthread_mutex_unlock(&property_lock);
  return object;
}

void *loopwright_objc_exchange_property(void **ivar, void *owned) {
  pthread_mutex_lock(&property_lock);
  void *old = *ivar;
  *ivar = owned;
  pthread_mutex_unlock(&property_lock);
  return old;
}

void loopwright_objc_copy_property(void *to, const void *from, unsigned long size) {
  pthread_mutex_lock(&property_lock);
  memcpy(to, from, size);
  pthread_mutex_unlock(&property_lock);
}
