{-# LANGUAGE BangPatterns #-}
{-# OPTIONS_GHC -fno-full-laziness #-}

-- | A program to be dumped from outside. Prints "READY", then answers each line of stdin with one
-- line: see 'obey'. It holds 'Held' values from the start, and checks them when asked.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Data.List (foldl')
import Foreign (Ptr, callocBytes, freeStablePtr, newStablePtr)
import GHC.Conc (par)
import GHC.Stats (getRTSStats, major_gcs)
import System.IO
import System.Mem (performMajorGC, performMinorGC)
import System.Mem.Weak (mkWeak)
import System.Posix

foreign import ccall unsafe "getStablePtr" stablePointerTo :: Ptr () -> IO (Ptr ())

data Mark = Held !Int | Stable !Int | Sparked !Int | InNewWeak !Int | OnCapability !Int | Busy !Int

number :: Mark -> Int
number mark = case mark of
  Held n -> n
  Stable n -> n
  Sparked n -> n
  InNewWeak n -> n
  OnCapability n -> n
  Busy n -> n
{-# NOINLINE number #-}

-- | The numbers are too large for the runtime's shared small values.
marks :: (Int -> Mark) -> Int -> IO [Mark]
marks make count = foldM (\rest i -> (: rest) <$> evaluate (make (1000 + i))) [] [1 .. count]
{-# NOINLINE marks #-}

total :: [Mark] -> Int
total = foldl' (\acc mark -> acc + number mark) 0
{-# NOINLINE total #-}

keep :: a -> IO ()
keep = void . newStablePtr

-- | Allocates for ever, and ends the program if a sum is ever wrong.
churn :: IO ()
churn = forever $ do
  made <- marks Busy 500
  when (total made /= 625250) (hPutStrLn stderr "wrong sum" >> raiseSignal sigKILL)
  yield

-- | Does not allocate, so the runtime cannot interrupt it.
spin :: Int -> Int
spin !n = if n == 0 then 0 else spin (n * 5 + 2)
{-# NOINLINE spin #-}

-- | Only the running thread's newest stack frame holds the marks.
spinHolding :: Int -> IO String
spinHolding count = do
  held <- marks Busy count
  putStrLn "ok"
  !result <- evaluate (spin 1)
  pure (show (result + total held))
{-# NOINLINE spinHolding #-}

data State = State {heldMarks :: IORef [Mark], rounds :: IORef Int, received :: IORef Int}

count1 :: IORef Int -> IO ()
count1 counter = atomicModifyIORef' counter (\n -> (n + 1, ()))

-- | Signals itself and waits for the handler, for ever: one lost signal ends the counting.
pingPong :: State -> IO ()
pingPong state = do
  arrived <- newEmptyMVar
  keep arrived
  _ <- installHandler sigUSR1 (Catch (putMVar arrived ())) Nothing
  self <- getProcessID
  void . forkIO . forever $ signalProcess sigUSR1 self >> takeMVar arrived >> count1 (rounds state)

-- | Ends the program if its child ends in any other way than it was meant to.
forkOnce :: IO ()
forkOnce = do
  status <- forkProcess (raiseSignal sigKILL) >>= getProcessStatus True False
  when (status /= Just (Terminated sigKILL False)) (hPrint stderr status >> raiseSignal sigKILL)
  threadDelay 1000

obey :: State -> [String] -> IO String
obey state command = case command of
  ["sum"] -> show . total <$> readIORef (heldMarks state)
  ["hold", n] -> ok (marks Held (read n) >>= writeIORef (heldMarks state))
  ["busy"] -> ok (forkIO churn)
  ["collecting"] -> ok (forkIO (forever (performMajorGC >> yield)))
  ["forking"] -> ok (forkIO (forever (forkOnce >> count1 (rounds state))))
  ["own-handler"] -> ok (installHandler sigUSR2 (Catch (count1 (received state))) Nothing)
  ["exec", program] -> executeFile program True [] Nothing
  ["spin", n] -> spinHolding (read n)
  ["stable", n] -> ok $ do
    -- Freed entries lie between the live ones.
    pointers <- marks Stable (2 * read n) >>= mapM newStablePtr
    sequence_ [freeStablePtr pointer | (pointer, True) <- zip pointers (cycle [True, False])]
  ["sparks", n] -> ok $ do
    thunks <- map (\mark -> spin (number mark - number mark) `seq` [mark]) <$> marks Sparked (read n)
    keep thunks
    mapM_ (\thunk -> evaluate (thunk `par` ())) thunks
  ["weak", n] -> ok $ do
    key <- newIORef ()
    keep key
    performMinorGC
    marks InNewWeak (read n) >>= mapM_ (\mark -> mkWeak key mark Nothing)
  ["capabilities", n] -> ok $ do
    setNumCapabilities (read n)
    started <- newEmptyMVar
    forM_ [0 .. read n - 1] $ \capability -> forkOn capability $ do
      own <- marks OnCapability 1
      putMVar started ()
      threadDelay 3000000000
      print (total own)
    replicateM_ (read n) (takeMVar started)
  ["foreign"] -> ok $ do
    -- An object that no GHC would make. The program cannot collect after this.
    unknown <- callocBytes 64
    void (stablePointerTo unknown)
  ["majors"] -> show . major_gcs <$> getRTSStats
  ["ping-pong"] -> ok (pingPong state)
  ["rounds"] -> show <$> readIORef (rounds state)
  ["received"] -> show <$> readIORef (received state)
  _ -> fail ("unknown command: " ++ unwords command)
  where
    ok :: IO a -> IO String
    ok action = "ok" <$ action

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  state <- State <$> (marks Held 1000 >>= newIORef) <*> newIORef 0 <*> newIORef 0
  _ <- installHandler sigHUP (Catch (count1 (received state))) Nothing
  self <- getProcessID
  putStrLn ("READY pid=" ++ show self)
  let serve = isEOF >>= \end -> unless end (getLine >>= obey state . words >>= putStrLn >> serve)
  serve
