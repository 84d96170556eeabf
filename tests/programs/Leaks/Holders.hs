-- | Evaluated data, and threads, that something keeps for too long.
module Leaks.Holders (ticketNumbers, sharedStream, endlessCache, stuckWorkers, growingStack) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Data.List (foldl')
import qualified Data.Map.Strict as M
import Leaks.Plant

-- | Exported, so that it has a symbol.
ticketNumbers :: [Int]
ticketNumbers = numbersFrom 1000
{-# NOINLINE ticketNumbers #-}

numbersFrom :: Int -> [Int]
numbersFrom first = first `seq` first : numbersFrom (first + 1)
{-# NOINLINE numbersFrom #-}

sharedStream :: Plant
sharedStream twin = do
  let report = (if twin == Leaky then sumTickets else sumFreshNumbers) >>= evaluate
  _ <- report
  pure (Held (report >>= print) ())

sumTickets :: IO Int
sumTickets = (\count -> foldl' (+) 0 (take count ticketNumbers)) <$> opaque 100000
{-# NOINLINE sumTickets #-}

sumFreshNumbers :: IO Int
sumFreshNumbers = foldl' (+) 0 . take 100000 . numbersFrom <$> opaque 1000
{-# NOINLINE sumFreshNumbers #-}

data Response = Response !Int !Double

data Cache = Cache !Int !(IORef (M.Map Int Response))

endlessCache :: Plant
endlessCache twin = do
  count <- opaque 50000
  entries <- newIORef M.empty
  let evict cache = if twin == Mended && M.size cache > 500 then M.deleteMin cache else cache
  forM_ [1 .. count] (\i -> modifyIORef' entries (evict . M.insert i (Response i (fromIntegral i))))
  hold (Cache count entries)

data Pending = Pending !Int ![MVar ()]

-- | Each worker waits for a reply of its own, which only the mended twin sends.
stuckWorkers :: Plant
stuckWorkers twin = do
  count <- opaque 3000
  steps <- newEmptyMVar
  replies <- replicateM count $ do
    reply <- newEmptyMVar
    _ <- forkIO (putMVar steps () >> takeMVar reply >> putMVar steps ())
    reply <$ takeMVar steps
  when (twin == Mended) (forM_ replies (\reply -> putMVar reply () >> takeMVar steps))
  yield
  hold (Pending count replies)

-- | A server loop that counts its requests after the recursive call, or before it.
growingStack :: Plant
growingStack twin = do
  count <- opaque 300000
  idle <- newEmptyMVar
  stop <- newEmptyMVar
  let wait = putMVar idle () >> takeMVar stop
  _ <- forkIO ((if twin == Leaky then serveThenCount wait count else countThenServe wait 0 count) >>= print)
  takeMVar idle
  hold stop

serveThenCount :: IO () -> Int -> IO Int
serveThenCount wait 0 = 0 <$ wait
serveThenCount wait request = (+ request) <$!> serveThenCount wait (request - 1)
{-# NOINLINE serveThenCount #-}

countThenServe :: IO () -> Int -> Int -> IO Int
countThenServe wait total 0 = total <$ wait
countThenServe wait total request = (countThenServe wait $! total + request) (request - 1)
{-# NOINLINE countThenServe #-}
