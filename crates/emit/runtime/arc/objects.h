/* What the files about classes share: GCC's libobjc, and how an object begins. They make one translation unit. */

typedef const void *Selector;
typedef void *(*Message)(void *self, Selector);
struct objc_super {
  void *self, *superclass;
};

/* From <objc/runtime.h> and <objc/message.h>, which a machine that only compiles need not have. */
void *objc_allocateClassPair(void *superclass, const char *name, size_t extra);
void objc_registerClassPair(void *class);
void *objc_lookUpClass(const char *name);
unsigned char class_addIvar(void *class, const char *name, size_t size, unsigned char log_alignment, const char *type);
unsigned char class_addMethod(void *class, Selector, void *function, const char *types);
unsigned char class_respondsToSelector(void *class, Selector);
size_t class_getInstanceSize(void *class);
void *class_getSuperclass(void *class);
void *class_createInstance(void *class, size_t extra);
void *object_dispose(void *object);
Selector sel_registerName(const char *name);
const char *sel_getName(Selector);
const char *class_getName(void *class);
extern void *(*forwarding_hook)(void *receiver, Selector) __asm__("__objc_msg_forward2");
void *objc_msg_lookup(void *receiver, Selector);
void *objc_msg_lookup_super(struct objc_super *, Selector);

void *objc_autorelease(void *object);

/* How every object begins. `count` is twice the references beyond the first, plus 1 if it may have weak ones. */
struct object {
  void *isa;
  long count;
};

enum { DEALLOC = MESSAGES, DESTRUCT, COPY, SELECTORS };

#pragma GCC visibility push(hidden)
extern Selector loopwright_objc_selectors[SELECTORS];
extern const struct loopwright_objc_method loopwright_objc_root_methods[], loopwright_objc_weak_methods[];
#pragma GCC visibility pop
extern struct loopwright_objc_class loopwright_objc_class_NSObject;

SHARED void *send_selector(void *object, Selector selector) {
  return ((Message)objc_msg_lookup(object, selector))(object, selector);
}

SHARED void *class_of(void *object) { return ((struct object *)object)->isa; }

/* Methods leave out their last parameters if they do not use them. */
#define COMMAND __attribute__((unused)) Selector command

SHARED void *itself(void *self) { return self; }

SHARED unsigned char is_equal(void *self, COMMAND, void *other) { return self == other; }
