/* What the objects of an info table are to the person who wrote the program. */
#ifndef HSD_GRAPH_ROLES_H
#define HSD_GRAPH_ROLES_H

#include "libdump/dump/opened_dump.h"

typedef enum {
    HSD_ROLE_RUNTIME,   /* threads, stacks, byte arrays, and the runtime's own records */
    HSD_ROLE_RECORD,    /* a constructor whose pointers are fields worth naming */
    HSD_ROLE_BOX,       /* one whose pointers are not: Just, a tuple, the wrapper of an IORef */
    HSD_ROLE_VALUE,     /* one that reads as a single value: Text, ByteString, Integer, Handle */
    HSD_ROLE_CONTAINER, /* one that container_kinds.h lists */
    HSD_ROLE_VARIABLE,  /* what is inside an IORef, MVar or TVar */
    HSD_ROLE_ARRAY,     /* of pointers */
    HSD_ROLE_THUNK, /* work that is put off; not an unevaluated CAF, which only stands for code */
    HSD_ROLE_FUNCTION,
} hsd_role;

hsd_role hsd_role_of(const hsd_info *info);

/* Whether it only leads on to other values. */
static inline bool hsd_role_is_link(hsd_role role)
{
    return role == HSD_ROLE_BOX || role == HSD_ROLE_CONTAINER || role == HSD_ROLE_VARIABLE ||
           role == HSD_ROLE_ARRAY;
}

/* Whether it stands between a field and what a programmer would say that the field holds. */
static inline bool hsd_role_is_wrapper(hsd_role role)
{
    return role == HSD_ROLE_BOX || role == HSD_ROLE_VARIABLE || role == HSD_ROLE_VALUE;
}

/* `qualified` is a module and a name, such as "GHC.Maybe.Just", or only the start of these if it
 * ends with a star. GHC.X also stands for GHC.Internal.X, where it has moved in GHC 9.10. */
bool hsd_constructor_is(const hsd_info *info, const char *qualified);

/* What a programmer calls a value of this table, such as "Int" or "IORef"; NULL if that is simply
 * its constructor. */
const char *hsd_common_name(const hsd_info *info);

#endif
