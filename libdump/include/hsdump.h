/* hsdump: heap dumps of Haskell programs. Each header below covers one subject. */
#ifndef HSDUMP_H
#define HSDUMP_H

#include "hsdump/error.h"
#include "hsdump/runtime.h"

#endif
