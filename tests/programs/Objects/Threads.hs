{-# LANGUAGE MagicHash, UnboxedTuples #-}

-- | Threads that stay in known states.
module Objects.Threads (startThreads, holdMany, forkUntilBlocked, keptMVar) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Foreign.StablePtr (newStablePtr)
import GHC.Conc
import GHC.Exts
import GHC.IO (IO (..), unIO)
import System.IO.Unsafe (unsafeInterleaveIO)

-- | One that the runtime cannot take for abandoned.
keptMVar :: IO (MVar a)
keptMVar = do
  mvar <- newEmptyMVar
  mvar <$ newStablePtr mvar

forkUntilBlocked :: IO a -> IO ThreadId
forkUntilBlocked action = do
  thread <- forkIO (void action)
  _ <- newStablePtr thread
  let wait = threadStatus thread >>= \status -> when (status == ThreadRunning) (yield >> wait)
  thread <$ wait

start :: String -> IO a -> IO ThreadId
start label action = do
  thread <- forkUntilBlocked action
  labelThread thread (label ++ " \955\ESC")
  putStrLn (label ++ "=" ++ last (words (show thread)))
  pure thread

data Eight = Eight Int Int Int Int Int Int Int Int

-- | Keeps 64 pointers in one frame while the action runs: too many for a small bitmap.
holdMany :: IORef Int -> IO Int -> IO Int
holdMany ref action = do
  a <- readEight
  b <- readEight
  c <- readEight
  d <- readEight
  e <- readEight
  f <- readEight
  g <- readEight
  h <- readEight
  result <- action
  use a >> use b >> use c >> use d >> use e >> use f >> use g >> use h
  pure result
  where
    readEight :: IO Eight
    readEight = do
      a <- readIORef ref
      b <- readIORef ref
      c <- readIORef ref
      d <- readIORef ref
      e <- readIORef ref
      f <- readIORef ref
      g <- readIORef ref
      h <- readIORef ref
      pure (Eight a b c d e f g h)
    use :: Eight -> IO ()
    use (Eight a b c d e f g h) =
      let put = writeIORef ref
       in put a >> put b >> put c >> put d >> put e >> put f >> put g >> put h
    {-# INLINE readEight #-}
    {-# INLINE use #-}
{-# NOINLINE holdMany #-}

-- | Each frame holds its depth, unboxed.
descend :: MVar Int -> Int -> IO Int
descend gate (I# depth) = IO (go depth)
  where
    go :: Int# -> State# RealWorld -> (# State# RealWorld, Int #)
    go 0# s = unIO (takeMVar gate) s
    go n s = case go (n -# 1#) s of (# s', below #) -> (# s', below * 3 + I# n #)
{-# NOINLINE descend #-}

link :: Int -> IO Int
link below = pure (below + 1)
{-# NOINLINE link #-}

startThreads :: IO ()
startThreads = do
  gate <- keptMVar
  replicateM_ 500 (start "taker" (takeMVar gate >>= print))
  _ <- start "reader" ({-# SCC reading #-} readMVar gate >>= print)
  _ <- start "deep" (descend gate 20000)
  _ <- newIORef 7 >>= \ref -> start "wide" (holdMany ref (takeMVar gate))
  bottom <- unsafeInterleaveIO (takeMVar gate)
  chain <- foldM (\below _ -> link below) bottom [1 .. 5000 :: Int]
  _ <- start "chain" (evaluate chain)
  _ <- start "follower" (evaluate chain)
  flag <- newTVarIO (41 :: Int)
  _ <- start "watcher" (atomically (readTVar flag >>= \n -> when (n == 41) retry))
  _ <- newStablePtr flag
  let rethrow :: SomeException -> STM Int
      rethrow = throwSTM
  _ <- start "transaction" (atomically (((pure $! bottom) `orElse` retry) `catchSTM` rethrow))
  masked <- start "masked" (uninterruptibleMask_ (takeMVar gate))
  _ <- start "thrower" (throwTo masked Overflow)
  _ <- start "limited" (setAllocationCounter 5000000000 >> enableAllocationLimit >> takeMVar gate)
  _ <- start "sleeper" (threadDelay 1000000000)
  void (start "done" (pure ()))
