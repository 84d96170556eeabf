{-# LANGUAGE CApiFFI #-}
{-# LANGUAGE CPP #-}

-- | A small heap for comparing every kind of census with the runtime's. It uses no Handle, so it
-- fills no pinned block, which the runtime would miscount. Prints "ok" when it is ready, and again
-- for each line of stdin, after it has used the busy closures and collected.
module Main (main, squares) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as M
import Foreign hiding (void)
import Foreign.C
import System.Mem (performMajorGC)
#if __GLASGOW_HASKELL__ >= 910
import GHC.Profiling.Eras (getUserEra, incrementUserEra)
#endif

foreign import capi unsafe "unistd.h read" readBytes :: CInt -> Ptr Word8 -> CSize -> IO CLong

foreign import capi unsafe "unistd.h write" writeBytes :: CInt -> Ptr Word8 -> CSize -> IO CLong

-- The tests count these constructors, which a newtype would erase.
{- HLINT ignore "Use newtype instead of data" -}

-- | Holds a function, since the runtime sees every call of one, but not every match on data.
data Job = Job !(Int -> Int)

data Shared = Shared !Int

jobs :: Int -> IO [Job]
jobs count = foldM (\rest n -> (: rest) <$> evaluate (job n)) [] [1 .. count]
{-# NOINLINE jobs #-}

job :: Int -> Job
job n = n `seq` Job (\x -> x * n + 1)
{-# NOINLINE job #-}

work :: [Job] -> IO ()
work = mapM_ (\(Job f) -> evaluate (f 1))
{-# NOINLINE work #-}

plantVoid, plantDrag, plantUse :: Int -> IO [Job]
plantVoid n = {-# SCC "voided" #-} jobs (n + 3000)
plantDrag n = {-# SCC "dragged" #-} jobs (n + 2000)
plantUse n = {-# SCC "used" #-} jobs (n + 1000)
{-# NOINLINE plantVoid #-}
{-# NOINLINE plantDrag #-}
{-# NOINLINE plantUse #-}

holdLeft, holdRight :: [Shared] -> IO (IORef [Shared])
holdLeft values = {-# SCC "left" #-} newIORef values
holdRight values = {-# SCC "right" #-} newIORef values
{-# NOINLINE holdLeft #-}
{-# NOINLINE holdRight #-}

squares :: M.Map Int Integer
squares = M.fromList [(n, toInteger n ^ (9 :: Int)) | n <- [1 .. 300]]
{-# NOINLINE squares #-}

-- | Recursion through two cost centres gives an index table a back edge.
ping, pong :: Int -> [Int]
ping n = {-# SCC "ping" #-} if n == 0 then [] else n : pong (n - 1)
pong n = {-# SCC "pong" #-} if n == 0 then [] else n : ping (n - 1)
{-# NOINLINE ping #-}
{-# NOINLINE pong #-}

(<+>) :: Int -> Int -> Int
a <+> b = a * 31 + b
{-# NOINLINE (<+>) #-}

-- | Only in a run that counts eras: they share a word with the runtime's retainer sets.
nextEra :: IO ()
#if __GLASGOW_HASKELL__ >= 910
nextEra = getUserEra >>= \era -> when (era > 0) (void (incrementUserEra 1))
#else
nextEra = pure ()
#endif

main :: IO ()
main = do
  buffer <- mallocBytes 64
  zero <- fromIntegral <$> writeBytes 1 buffer 0
  voided <- plantVoid zero
  dragged <- plantDrag zero
  work dragged
  nextEra
  used <- plantUse zero
  shared <- mapM (evaluate . Shared) [1 .. zero + 500]
  holders <- (,) <$> holdLeft shared <*> holdRight shared
  nextEra
  let rally = ping (zero + 100)
  _ <- evaluate (sum rally + M.size squares)
  lazy <- newIORef zero
  forM_ [1 .. 700] $ \n -> modifyIORef lazy (n <+>)
  gate <- newEmptyMVar
  _ <- forkIO (takeMVar gate >>= work)
  _ <- newStablePtr (voided, dragged, holders, rally, lazy, gate)
  let serve = do
        performMajorGC
        work used
        pokeArray buffer (map (fromIntegral . fromEnum) "ok\n")
        _ <- writeBytes 1 buffer 3
        threadWaitRead 0
        count <- readBytes 0 buffer 64
        when (count > 0 && M.member (fromIntegral count) squares) serve
  serve
