{-# LANGUAGE CPP, MagicHash, UnboxedTuples #-}
{-# OPTIONS_GHC -O0 -fno-ignore-interface-pragmas #-}

-- | Prints what GHC's own libraries decode, as NAME=VALUE under hsdump's names for the fields.
module Objects.Oracle (report, describeAll, cloneBusyStack, describeClone) where

import Data.Bits (complement, (.&.))
import Data.List (intercalate)
import GHC.Exts
import GHC.Exts.Heap
import GHC.IO (IO (..))
#if __GLASGOW_HASKELL__ >= 910
import Control.Concurrent
import Control.Exception
import Control.Monad (forM_, when)
import Data.IORef (newIORef)
import Data.Int (Int32)
import GHC.Conc
import GHC.Exts.Heap.Closures
import GHC.Exts.Stack (decodeStack)
import GHC.Stack.CloneStack (StackSnapshot (..), cloneMyStack)
import Objects.Threads (holdMany)
import System.IO.Unsafe (unsafeInterleaveIO)
#endif

-- | With its tag.
addressOf :: Box -> IO Word
addressOf (Box a) = IO $ \s -> case anyToAddr# a s of
  (# s', address #) -> (# s', W# (int2Word# (addr2Int# address)) #)

report :: String -> Box -> String -> IO ()
report kind box text = do
  address <- addressOf box
  putStrLn (kind ++ " " ++ show address ++ " " ++ text)

(=:) :: Show a => String -> a -> String
label =: x = label ++ "=" ++ show x

list :: Show a => String -> [a] -> String
list label xs = label ++ "=" ++ intercalate "," (map show xs)

table :: StgInfoTable -> [String]
table t = ["type" =: tipe t, "ptrs" =: ptrs t, "nptrs" =: nptrs t, "srt_or_tag" =: srtlen t]

fields :: GenClosure Word -> [String]
fields c = case c of
  ConstrClosure t ps ds p m n ->
    table t ++ [list "pointers" ps, list "data" ds]
      ++ concat [["package=" ++ p, "module=" ++ m, "constructor=" ++ n] | not (null m)]
  FunClosure t ps ds -> table t ++ [list "pointers" ps, list "data" ds]
  ThunkClosure t ps ds -> table t ++ [list "pointers" ps, list "data" ds]
  SelectorClosure t s -> ["selects" =: ptrs t, "selectee" =: s]
  PAPClosure _ a n f ps -> ["arity" =: a, "n_args" =: n, "fun" =: f, list "pointers" ps]
  APClosure _ a n f ps -> ["arity" =: a, "n_args" =: n, "fun" =: f, list "pointers" ps]
  APStackClosure _ f _ -> ["fun" =: f]
  IndClosure _ i -> ["indirectee" =: i]
  BlackholeClosure _ i -> ["indirectee" =: i]
  BCOClosure _ i l p a s bits ->
    ["instructions" =: i, "literals" =: l, "pointers" =: p, "arity" =: a, "size" =: s]
      ++ zipWith (=:) ("bitmap_slots" : ["bitmap[" ++ show k ++ "]" | k <- [0 :: Int ..]]) bits
  ArrWordsClosure _ n ws -> ["bytes" =: n, list "words" (take (fromIntegral n `div` 8) ws)]
  MutArrClosure _ n s ps -> ["count" =: n, "size" =: s, list "pointers" ps]
  SmallMutArrClosure _ n ps -> ["count" =: n, list "pointers" ps]
  MVarClosure _ h t v -> ["queue_head" =: h, "queue_tail" =: t, "value" =: v]
  MutVarClosure _ v -> ["value" =: v]
  WeakClosure _ cs k v f _ -> ["c_finalizers" =: cs, "key" =: k, "value" =: v, "finalizer" =: f]
#if __GLASGOW_HASKELL__ >= 906
  TSOClosure {} ->
    [ "link" =: link c, "global_link" =: global_link c, "stack" =: tsoStack c, "trec" =: trec c
    , "blocked_exceptions" =: blocked_exceptions c, "blocking_queues" =: bq c
    , "label" =: sum (thread_label c), "what_next" =: what_next c, "why_blocked" =: why_blocked c
    , "id" =: threadId c, "saved_errno" =: saved_errno c, "dirty" =: tso_dirty c
    , "alloc_limit" =: (fromIntegral (alloc_limit c) :: Word), "stack_words" =: tot_stack_size c ]
  StackClosure _ s d m -> ["size" =: s, "dirty" =: d, "marking" =: m]
#endif
  _ -> []

-- | The pointers that keep their targets alive, and lead to nothing that is still running.
children :: Closure -> [Box]
children c = case c of
  WeakClosure _ cs k v f _ -> [cs, k, v, f]
  APStackClosure {} -> [] -- ghc-heap would read a constructor name that stg_dummy_ret lacks
  OtherClosure {} -> []
#if __GLASGOW_HASKELL__ >= 906
  TSOClosure {} -> [tsoStack c]
#endif
  _ -> allClosures c

decode :: Box -> IO Closure
#if __GLASGOW_HASKELL__ >= 906
-- Unlike getClosureData, this way in does not pass over threads and stacks.
decode box@(Box a) = getBoxedClosureData box >>= \closure ->
  if tipe (info closure) `notElem` [TSO, STACK]
    then pure closure
    else case unpackClosure# a of
      (# infoTable, octets, pointers #) ->
        getClosureDataFromHeapRep octets (Ptr infoTable)
          [ case indexArray# pointers i of (# p #) -> Box p
          | I# i <- [0 .. I# (sizeofArray# pointers) - 1] ]
#else
decode = getBoxedClosureData
#endif

-- | One line for each closure that the boxes reach.
describeAll :: [Box] -> IO ()
describeAll = go []
  where
    go :: [Word] -> [Box] -> IO ()
    go _ [] = pure ()
    go seen (box : rest) = do
      address <- (.&. complement 7) <$> addressOf box
      if address `elem` seen
        then go seen rest
        else do
          closure <- decode box
          byAddress <- traverse addressOf closure
          report "closure" box (unwords ("type" =: tipe (info closure) : fields byAddress))
          go (address : seen) (children closure ++ rest)

#if __GLASGOW_HASKELL__ >= 910
-- | A stack with a frame of each kind that compiled code can stop under.
cloneBusyStack :: IO StackSnapshot
cloneBusyStack = do
  result <- newEmptyMVar
  ref <- newIORef 7
  let ignore :: Monad m => SomeException -> m Int
      ignore _ = pure 0
  thunk <- unsafeInterleaveIO (cloneMyStack >>= putMVar result >> pure 1)
  _ <- forkIO $ do
    n <- holdMany ref (atomically (((pure $! thunk) `orElse` retry) `catchSTM` ignore) `catch` ignore)
    n `seq` pure ()
  takeMVar result

foreign import ccall unsafe "rts_isProfiled" profiled :: Int32

-- | GHC.Exts.Stack knows only the frames of an unprofiled program, and fails on any others.
describeClone :: StackSnapshot -> IO ()
describeClone clone@(StackSnapshot stack) = when (profiled == 0) $ do
  decoded <- decodeStack clone
  report "clone" (unsafeCoerce# Box stack) ("size" =: ssc_stack_size decoded)
  forM_ (ssc_stack decoded) $ \frame -> do
    byAddress <- traverse addressOf frame
    putStrLn (unwords ("frame" : "type" =: tipe (info_tbl frame) : slots byAddress))

slots :: GenStackFrame Word -> [String]
slots frame = case frame of
  UpdateFrame _ u -> ["updatee" =: u]
  CatchFrame _ h -> ["handler" =: h]
  CatchStmFrame _ c h -> ["code" =: c, "handler" =: h]
  CatchRetryFrame _ r f a -> ["running_alt_code" =: r, "first_code" =: f, "alt_code" =: a]
  AtomicallyFrame _ c r -> ["code" =: c, "result" =: r]
  RetSmall _ ss -> payloadOf ss
  RetBig _ ss -> payloadOf ss
  RetFun _ n f ss -> "size" =: n : "fun" =: f : payloadOf ss
  _ -> []
  where
    payloadOf :: [GenStackField Word] -> [String]
    payloadOf ss =
      [list "pointers" [p | StackBox p <- ss], list "data" [w | StackWord w <- ss]]
        ++ ["slot[" ++ show k ++ "]=" ++ show (wordOf s) | (k, s) <- zip [0 :: Int ..] ss]
    wordOf :: GenStackField Word -> Word
    wordOf (StackBox p) = p
    wordOf (StackWord w) = w
#else
cloneBusyStack :: IO ()
cloneBusyStack = pure ()

describeClone :: () -> IO ()
describeClone = pure
#endif
