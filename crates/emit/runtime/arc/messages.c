/* Finds the method for a message, be its receiver an object or a block. */

const void *loopwright_objc_selector(const char *name) { return sel_registerName(name); }

void *loopwright_objc_lookup_super(void *receiver, struct loopwright_objc_class *own, int is_class_method,
                                   const void *selector) {
  void *superclass = own->superclass->registered;
  return objc_msg_lookup_super(&(struct objc_super){receiver, is_class_method ? class_of(superclass) : superclass},
                               selector);
}

void *loopwright_objc_copy(void *object) {
  Selector selector = loopwright_objc_selectors[COPY];
  return object ? ((Message)loopwright_objc_lookup(object, selector))(object, selector) : NULL;
}

/* A block has no class. It answers what a container of objects may ask. */

static void *nothing(void) { return NULL; }

static const struct {
  const char *selector;
  void *function;
} block_methods[] = {
    {"copy", _Block_copy},
    {"retain", retain},
    {"release", release},
    {"autorelease", objc_autorelease},
    {"self", itself},
    {"hash", itself},
    {"isEqual:", is_equal},
    {"class", nothing},
    {"isKindOfClass:", nothing},
    {"isMemberOfClass:", nothing},
    {"respondsToSelector:", nothing},
};

void *loopwright_objc_lookup(void *receiver, const void *selector) {
  if (!is_block(receiver)) return objc_msg_lookup(receiver, selector);
  const char *name = sel_getName(selector);
  for (size_t index = 0; index < sizeof block_methods / sizeof *block_methods; index++)
    if (strcmp(name, block_methods[index].selector) == 0) return block_methods[index].function;
  fail("a block does not answer the message ", name);
}
