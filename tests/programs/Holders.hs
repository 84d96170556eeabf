{-# LANGUAGE MagicHash #-}
{-# LANGUAGE UnboxedTuples #-}

-- | Marked values, each held in one known way. Prints "READY", and answers each line of stdin with
-- "ok": a number adds that many entries to the log, "spike N" adds to another list, and "drop" lets
-- go of a few things, which then await collection. Run it with @+RTS -A64m -I0@, so that no major
-- collection finds them first.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign.StablePtr
import GHC.Compact (compact, getCompact)
import GHC.Exts (mkWeak#)
import GHC.IO (IO (..))
import GHC.IORef (IORef (..))
import GHC.STRef (STRef (..))
import GHC.Weak (Weak (..))
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

data Mark
  = WeakValue !Int
  | InFinalizer !Int
  | OrphanValue !Int
  | OnBlockedStack !Int
  | OnMainStack !Int
  | OnLostStack !Int
  | SeenByGarbage !Int
  | Twice !Int
  | Last !Int
  | InCaf !Int
  | InRegion !Int
  | Entry !Int
  | Spike !Int
  deriving (Show)

data Chain = Link !Int !Chain | End !Mark

data Zig = Zig !Int !Zag | Stop !Mark

data Zag = Zag !Int !Zig

data Box
  = KeyOwner !(IORef Int)
  | WeakOwner ![Weak Mark]
  | GateOwner !(MVar ())
  | Owner !Mark
  | Near !Mark
  | Far !Box
  | ChainOwner !Chain
  | ZigOwner !Zig
  | RegionOwner ![Mark]
  | LogOwner !(IORef [Mark])
  | SpikeOwner !(IORef [Mark])
  | Doomed !(IORef Int) !(MVar ())

-- | Builds the value here, once, wherever the optimiser might have preferred.
new :: a -> IO a
new = evaluate
{-# NOINLINE new #-}

keep :: Box -> IO (StablePtr Box)
keep = new >=> newStablePtr

use :: [Mark] -> IO ()
use = hPrint stderr
{-# NOINLINE use #-}

table :: [Mark]
table = map InCaf [1000 .. 1999]
{-# NOINLINE table #-}

marks :: (Int -> Mark) -> Int -> IO [Mark]
marks mark count = foldM (\rest i -> new (mark i) >>= \m -> new (m : rest)) [] [1 .. count]

blockWith :: [Mark] -> IO (MVar ())
blockWith held = do
  gate <- newEmptyMVar
  _ <- forkIO (takeMVar gate >> use held)
  gate <$ yield

weakTo :: Mark -> Mark -> IO (IORef Int, Weak Mark)
weakTo value mentioned = do
  key@(IORef (STRef var)) <- newIORef 0
  let IO finalizer = readIORef key >>= print >> use [mentioned]
  IO (\s -> case mkWeak# var value finalizer s of (# s', weak #) -> (# s', (key, Weak weak) #))
{-# NOINLINE weakTo #-}

plant :: Int -> IO (StablePtr Box)
plant n = do
  seen <- new (SeenByGarbage n)
  (key, weak) <- join (weakTo <$> new (WeakValue n) <*> new (InFinalizer n))
  (doomedKey, orphan) <- new (OrphanValue n) >>= \value -> weakTo value seen
  gate <- marks OnBlockedStack 1 >>= blockWith
  doomedGate <- marks OnLostStack 1 >>= blockWith . (seen :)
  twice <- new (Twice n)
  chain <- foldM (\rest i -> new (Link i rest)) (End (Last n)) [1 .. n]
  zigzag <- foldM (\rest i -> new (Zig i (Zag i rest))) (Stop (Last (n + 1))) [1 .. n]
  region <- marks InRegion 100 >>= compact
  mapM_ keep [KeyOwner key, WeakOwner [weak, orphan], GateOwner gate, Near twice, Far (Far (Far (Near twice)))]
  mapM_ keep [Far (Far (Owner seen)), ChainOwner chain, ZigOwner zigzag, RegionOwner (getCompact region)]
  keep (Doomed doomedKey doomedGate)

-- | Goes through the stable pointer each time, so that the caller's stack does not hold the list.
prepend :: StablePtr Box -> [Mark] -> IO ()
prepend pointer fresh = do
  list <- variable <$> deRefStablePtr pointer
  old <- readIORef list
  foldM (\rest m -> new (m : rest)) old fresh >>= writeIORef list
  where
    variable (LogOwner list) = list
    variable (SpikeOwner list) = list
    variable _ = error "no list"

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [n] <- map read <$> getArgs
  doomed <- plant n
  entries <- newIORef [] >>= keep . LogOwner
  spike <- newIORef [] >>= keep . SpikeOwner
  own <- marks OnMainStack 1
  mapM_ evaluate table
  replicateM_ 3 performMajorGC -- until all is old, and the next one is far off
  putStrLn "READY"
  forever $ do
    request <- words <$> getLine
    case request of
      ["drop"] -> freeStablePtr doomed
      ["table"] -> use own >> use table
      ["spike", count] -> marks Spike (read count) >>= prepend spike
      _ -> mapM_ (marks Entry . read >=> prepend entries) request
    putStrLn "ok"
