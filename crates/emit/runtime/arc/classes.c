/* Registers classes with libobjc. */

static const char *const selector_names[SELECTORS] = {"retain",  "release",       ".allowWeak", ".retainWeak",
                                                      "dealloc", ".cxx_destruct", "copy"};
Selector loopwright_objc_selectors[SELECTORS];

static void *send_known(void *object, enum message message) {
  return send_selector(object, loopwright_objc_selectors[message]);
}

static int defines(const struct loopwright_objc_method *methods, const char *selector, int is_class_method) {
  for (; methods && methods->selector; methods++)
    if (methods->is_class_method == is_class_method && strcmp(methods->selector, selector) == 0) return 1;
  return 0;
}

static void add_methods(void *class, const struct loopwright_objc_method *method,
                        const struct loopwright_objc_method *except) {
  for (; method->selector; method++)
    if (!defines(except, method->selector, method->is_class_method))
      class_addMethod(method->is_class_method ? class_of(class) : class, sel_registerName(method->selector),
                      method->function, method->types);
}

/* To libobjc, all that a class adds is one variable with the class's name. */
static void add_ivars(void *class, const struct loopwright_objc_class *description) {
  size_t start = class_getInstanceSize(class), size = description->superclass ? start : sizeof(struct object);
  for (const struct loopwright_objc_ivars *ivars = description->ivars; ivars && ivars->name; ivars++) {
    size += -size & (ivars->alignment - 1);
    *ivars->offset = size;
    size += ivars->size;
  }
  if (size > start) class_addIvar(class, description->name, size - start, 0, "?");
}

void *loopwright_objc_register(struct loopwright_objc_class *description) {
  if (description->registered) return description->registered;
  void *superclass = description->superclass ? loopwright_objc_register(description->superclass) : NULL;
  void *class = objc_lookUpClass(description->name);
  /* Each library has a copy of this file. */
  if (class && description == &loopwright_objc_class_NSObject) return description->registered = class;
  if (class) fail("two classes are called ", description->name);

  class = allocated(objc_allocateClassPair(superclass, description->name, 0));
  add_ivars(class, description);
  add_methods(class, description->methods, NULL);
  if (!superclass) add_methods(class, loopwright_objc_root_methods, description->methods);
  if (!superclass && !defines(description->methods, "release", 0))
    add_methods(class, loopwright_objc_weak_methods, NULL);
  objc_registerClassPair(class);
  return description->registered = class;
}

/* libobjc asks this when it finds no method, and would otherwise crash. Other compilers' classes are left to it. */
static void *refuse_message(void *receiver, Selector selector) {
  if (!receiver || !class_respondsToSelector(class_of(receiver), loopwright_objc_selectors[DESTRUCT])) return NULL;
  char title[256];
  snprintf(title, sizeof title, "[%s %s]", class_getName(class_of(receiver)), sel_getName(selector));
  fail("unrecognized selector: ", title);
}

/* The compiled files' own constructors have this priority too, and need nothing that it does. */
__attribute__((constructor(101))) static void start(void) {
  for (int index = 0; index < SELECTORS; index++) loopwright_objc_selectors[index] = sel_registerName(selector_names[index]);
  __atomic_store_n(&state.send, send_known, __ATOMIC_RELAXED);
  if (!forwarding_hook) forwarding_hook = refuse_message;
  loopwright_objc_register(&loopwright_objc_class_NSObject);
}
