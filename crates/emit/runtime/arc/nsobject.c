/* Defines NSObject. */

static void *allocate(void *class) { return allocated(class_createInstance(class, 0)); }

static void *create(void *class) {
  return send_selector(send_selector(class, sel_registerName("alloc")), sel_registerName("init"));
}

static void *copy(void *self) {
  Selector selector = sel_registerName("copyWithZone:");
  return ((void *(*)(void *, Selector, void *))objc_msg_lookup(self, selector))(self, selector, NULL);
}

static void *superclass_of(void *self) { return class_getSuperclass(class_of(self)); }

static unsigned long retain_count(struct object *self) { return __atomic_load_n(&self->count, __ATOMIC_RELAXED) / 2 + 1; }

static unsigned char is_member(void *self, COMMAND, void *class) { return class_of(self) == class; }

static unsigned char is_kind(void *self, COMMAND, void *class) {
  void *own = class_of(self);
  while (own && own != class) own = class_getSuperclass(own);
  return own != NULL;
}

static unsigned char responds(void *self, COMMAND, Selector selector) {
  return class_respondsToSelector(class_of(self), selector);
}

static const struct loopwright_objc_method object_methods[] = {
    {"alloc", "@16@0:8", allocate, 1},
    {"new", "@16@0:8", create, 1},
    {"class", "#16@0:8", itself, 1},
    {"superclass", "#16@0:8", class_getSuperclass, 1},
    {"init", "@16@0:8", itself, 0},
    {"self", "@16@0:8", itself, 0},
    {"copy", "@16@0:8", copy, 0},
    {"class", "#16@0:8", class_of, 0},
    {"superclass", "#16@0:8", superclass_of, 0},
    {"hash", "Q16@0:8", itself, 0},
    {"retainCount", "Q16@0:8", retain_count, 0},
    {"isEqual:", "C24@0:8@16", is_equal, 0},
    {"isKindOfClass:", "C24@0:8#16", is_kind, 0},
    {"isMemberOfClass:", "C24@0:8#16", is_member, 0},
    {"respondsToSelector:", "C24@0:8:16", responds, 0},
    {0},
};

struct loopwright_objc_class loopwright_objc_class_NSObject = {"NSObject", NULL, NULL, object_methods, NULL};
