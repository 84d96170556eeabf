{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}

-- | A heap of known contents with every kind of holder; tests/support/zoo.c has the same counts.
-- Prints "READY compact=BYTES", then answers each line of stdin with "ok": see 'obey'.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Foreign (finalizerFree, mallocBytes, newForeignPtr, newStablePtr)
import GHC.Compact (compact, compactSize)
import GHC.Conc
import GHC.Exts (lazy)
import System.IO
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMajorGC)
import System.Mem.StableName (makeStableName)
import System.Mem.Weak (mkWeak)
import Zoo.Arrays
import Zoo.Marks

keep :: a -> IO ()
keep = void . newStablePtr

-- | Blocks for ever, on an MVar that stays reachable so that the GC does not wake the thread.
park :: IO ()
park = do
  gate <- newEmptyMVar
  keep gate
  takeMVar gate

-- | Returns once the new thread has blocked.
blocked :: IO () -> IO ThreadId
blocked action = do
  thread <- forkOn 0 action
  let wait =
        threadStatus thread >>= \status -> case status of
          ThreadBlocked BlockedOnOther -> yield >> wait -- on its way to its capability
          ThreadBlocked _ -> pure thread
          ThreadRunning -> yield >> wait
          _ -> fail ("a thread that should block is " ++ show status)
  wait

-- | Only the code of 'obey' refers to this, so only an SRT leads to it.
caf :: [Mark]
caf = unsafePerformIO (marks InCaf 101)
{-# NOINLINE caf #-}

descend :: Int -> IO ()
descend 0 = park
descend depth = do
  [mark] <- marks OnDeepStack 1
  descend (depth - 1)
  use mark

stacks :: IO ()
stacks = void . blocked $ do
  held <- marks InHandler 7
  mask_ (descend 20000) `onException` use held

-- | For a value with two referrers. The parallel collector takes no lock to copy a constructor, so
-- it may give each of them a copy; a variable it copies once.
shield :: a -> IO (IORef a)
shield = newIORef

-- | One thread waits in 'retry', and one stands inside nested, uncommitted transactions.
transactions :: IO ()
transactions = do
  variables <- marks InTVar 40 >>= mapM (shield >=> newTVarIO)
  keep variables
  _ <- blocked (atomically (mapM_ readTVar variables >> retry))
  void . blocked . atomically $ do
    forM_ (zip [1 ..] variables) $ \(i, variable) ->
      unsafeIOToSTM (shield $! InTransaction i) >>= writeTVar variable
    catchSTM (unsafeIOToSTM park `orElse` retry) (\e -> throwSTM (e :: ErrorCall))

newtype Thrown = Thrown (IORef [Mark])

instance Show Thrown where
  show _ = "Thrown"

instance Exception Thrown

mvars :: IO ()
mvars = do
  boxes <- marks InMVar 30 >>= mapM newMVar
  empty <- newEmptyMVar
  keep (boxes, empty)
  forM_ (zip [1 .. 12] boxes) $ \(i, box) -> blocked (putMVar box $! BeingPut i)
  replicateM_ 3 (blocked (readMVar empty))
  deaf <- blocked (uninterruptibleMask_ park)
  keep =<< blocked (marks BeingThrown 5 >>= shield >>= throwTo deaf . Thrown)

-- | Nothing refers to the weak pointers themselves: their keys hold the values and finalizers.
weaks :: IO ()
weaks = do
  replicateM_ 9 $ do
    key <- newIORef ()
    keep key
    value <- marks WeakValue 2
    held <- marks InFinalizer 3
    mkWeak key value (Just (use held))
  keep =<< newForeignPtr finalizerFree =<< mallocBytes 8

stables :: IO ()
stables = do
  marks InStablePtr 300 >>= mapM_ keep
  named <- marks StablyNamed 50
  names <- mapM makeStableName named
  keep (named, names)

arrays :: IO ()
arrays = do
  keep =<< pointers 1000 =<< marks InLargeArray 1000
  keep =<< pointers 140000 =<< marks InHugeArray 11
  keep =<< join (shrunkPointers <$> marks InSmallArray 6 <*> pure [])
  keep =<< join (shrunkPointers <$> marks InShrunkArray 8 <*> marks Dropped 20)
  keep =<< replicateM 100 (pinnedBytes 240)

threeArguments :: Mark -> Mark -> Mark -> [Mark]
threeArguments a b c = [a, b, c]
{-# NOINLINE threeArguments #-}

applyToOne :: (a -> b) -> a -> IO b
applyToOne function argument = evaluate (function argument)
{-# NOINLINE applyToOne #-}

twice :: Mark -> (Mark, Mark)
twice mark = lazy (mark, mark)
{-# NOINLINE twice #-}

selectFrom :: (Mark, Mark) -> IO ()
selectFrom pair = keep (fst pair)
{-# NOINLINE selectFrom #-}

-- | A thunk whose evaluation blocks, with marks that only its stack frames hold.
stuck :: (Int -> Mark) -> Int -> IO (IORef ())
stuck mark count = newIORef (unsafePerformIO (marks mark count >>= \held -> park >> use held))
{-# NOINLINE stuck #-}

thunks :: IO ()
thunks = do
  marks InPap 60 >>= mapM_ (applyToOne threeArguments >=> keep)
  marks UnderSelector 70 >>= mapM_ (selectFrom . twice)
  replicateM_ 4 $ do
    thunk <- stuck InInterruptedThunk 4
    blocked (readIORef thunk >>= evaluate) >>= killThread
    keep thunk
  shared <- stuck UnderBlackhole 13
  replicateM_ 3 (blocked (readIORef shared >>= evaluate))

-- | Makes garbage in the old generation, which only a major GC would remove.
age :: IORef a -> a -> IO ()
age reference nothing = replicateM_ 3 performMajorGC >> writeIORef reference nothing

churn :: IORef [Mark] -> Int -> IO ()
churn held step = do
  marks Churn (1 + step `mod` 997) >>= writeIORef held
  yield
  churn held $! step + 1

-- | Leaves the next major GC a finalizer to start and a thread to resurrect.
abandon :: IO ()
abandon = do
  key <- newIORef ()
  gate <- newEmptyMVar
  value <- marks OfDeadKey 10
  held <- marks InDueFinalizer 14
  _ <- mkWeak key value (Just (park >> use held))
  _ <- blocked $ do
    own <- marks InResurrected 15
    takeMVar gate `catch` \BlockedIndefinitelyOnMVar -> park >> use own
  holder <- newIORef (Just (key, gate))
  keep holder
  age holder Nothing

obey :: String -> IO ()
obey "busy" = forM_ [0, 1] $ \capability -> newIORef [] >>= \held -> forkOn capability (churn held 0)
obey "unpinned" = do
  keep =<< mapM bytes [0, 1, 8, 100, 5000, 1100000]
  keep =<< shrunkBytes 24 =<< bytes 1000
obey "awkward" = do
  -- Every second array dies, which leaves holes in the pinned blocks.
  keep =<< replicateM 500 (pinnedBytes 100 >> pinnedBytes 240)
  keep =<< replicateM 20 (alignedBytes 72)
  keep =<< pinnedBytes 9000
  keep =<< shrunkBytes 40 =<< pinnedBytes 800
  keep =<< shrunkBytes 4000 =<< bytes 50000
  keep =<< join (shrunkPointers <$> marks InLargeShrunkArray 500 <*> marks Dropped 1500)
obey "abandon" = abandon
obey "collect" = replicateM_ 3 (performMajorGC >> yield)
obey "ping" = use (length caf)
obey other = fail ("unknown command: " ++ other)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  use (length caf)
  sequence_ [stacks, transactions, mvars, weaks, stables, arrays, thunks]
  region <- marks InCompact 5000 >>= compact
  keep region
  size <- compactSize region
  garbage <- marks Dropped 1000 >>= newIORef
  keep garbage
  obey "collect"
  age garbage []
  putStrLn ("READY compact=" ++ show size)
  let serve = isEOF >>= \end -> unless end (getLine >>= obey >> putStrLn "ok" >> serve)
  serve
