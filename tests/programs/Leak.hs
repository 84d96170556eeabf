-- | A server in small that leaks: it remembers every session, and counts lazily.
-- Each line of stdin is a number of requests to handle, and is answered with "ok";
-- "logout" forgets the sessions.
module Main (main) where

import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as M
import System.IO

data Session = Session !Int !Double

data Server = Server {sessions :: IORef (M.Map Int Session), traffic :: IORef Integer}

newSession :: Int -> Session
newSession number = Session number (fromIntegral number)
{-# NOINLINE newSession #-}

handleRequest :: Server -> IO ()
handleRequest server = do
  number <- M.size <$!> readIORef (sessions server)
  modifyIORef' (sessions server) (M.insert number (newSession number))
  modifyIORef (traffic server) (+ toInteger number)

obey :: Server -> String -> IO ()
obey server "logout" = writeIORef (sessions server) M.empty
obey server count = replicateM_ (read count) (handleRequest server)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  server <- Server <$> newIORef M.empty <*> newIORef 0
  putStrLn "READY"
  let serve = isEOF >>= \end -> unless end (getLine >>= obey server >> putStrLn "ok" >> serve)
  serve
  readIORef (traffic server) >>= print
